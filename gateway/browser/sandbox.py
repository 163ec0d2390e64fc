"""The command that runs Chromium with no network, and with no view of any file but the system's programs and fonts."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from gateway.common.wire import Code, GatewayError

NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
MAX_PROCESS_KIB = 2**20

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_FILES = ("/etc/fonts", "/etc/alternatives", "/etc/ld.so.cache", "/etc/chromium.d", "/var/cache/fontconfig")
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--user-data-dir=/tmp/profile", "--no-first-run", "--no-startup-window"),
    *("--disable-gpu", "--disable-software-rasterizer", "--disable-dev-shm-usage", "--mute-audio"),
    *("--disable-extensions", "--disable-component-extensions-with-background-pages", "--disable-default-apps"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-breakpad"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
    *("--block-new-web-contents", "--deny-permission-prompts", "--password-store=basic"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
    # Frames then share their page's process, so one snapshot has them all. Only the page's own site is framed.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateOrigins,site-per-process,IsolateSandboxedIframes,OriginKeyedProcessesByDefault,"
    "BackForwardCache,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LocalNetworkAccessChecks,MediaRouter,"
    "OptimizationHints,Translate,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "InitialWebUI,WebUIReloadButton",
)
# Chromium wants its DevTools pipe on descriptors 3 and 4. The limit is on data, since V8 reserves huge address ranges.
_LAUNCHER = f'ulimit -c 0; ulimit -d {MAX_PROCESS_KIB}; exec nice -n 5 "$@" 3<&0 4<&0 </dev/null'


def find_chromium(setting: str | None) -> str:
    if setting and not (Path(setting).is_file() and os.access(setting, os.X_OK)):
        raise unavailable(f"browser.path is {setting}, which is not a program", "Run: webward browser on")
    if found := setting or next(filter(None, map(shutil.which, NAMES)), None):
        return found
    raise unavailable("neither Chromium nor Chrome is installed", "On Debian: sudo apt install chromium")


def command(chromium: str, private: Iterable[Path], *, has_own_sandbox: bool) -> list[str]:
    """`private` are folders to hide even if they lie among the system's. DevTools is on the standard input."""
    bwrap = shutil.which("bwrap")
    if not bwrap:
        raise unavailable("bubblewrap is not installed", "On Debian: sudo apt install bubblewrap")
    program = Path(chromium).resolve()
    shown = [*_SYSTEM, *_SYSTEM_FILES]
    if not _is_within(program, shown):
        shown.append(str(program.parent))
    hidden = [str(each) for each in map(Path.resolve, private) if each.is_dir() and _is_within(each, shown)]
    return [
        *(bwrap, "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
        *(word for path in shown for word in ("--ro-bind-try", path, path)),
        *(word for path in hidden for word in ("--tmpfs", path)),
        *("--chdir", "/tmp", "/bin/sh", "-c", _LAUNCHER, "chromium", str(program), *_FLAGS),
        *([] if has_own_sandbox else ["--no-sandbox"]),
    ]


def unavailable(why: str, remedy: str) -> GatewayError:
    return GatewayError(Code.INTERNAL, f"The browser cannot be used: {why}. {remedy}", reason="browser")


def _is_within(path: Path, folders: Iterable[str]) -> bool:
    return any(map(path.is_relative_to, folders))
