"""The formats of well-known keys and tokens. Each starts with a fixed prefix, so nothing is guessed from entropy."""

import re

# Written in lower case, and matched in any case, because a host name is lowered on its way out.
# A lookbehind keeps a short prefix from matching the end of a word, as in "helpdesk-admin-…", or inside a signature.
_ANY_CASE = {
    "a GitHub token": r"gh[pousr]_[a-z0-9]{36,}|github_pat_(?=\w{40})\w{0,40}[a-z0-9]{20}\w*",
    "a GitLab token": r"glpat-[\w-]{20,}|gl(?<![a-z0-9]gl)(?:dt|rt|ptt|ft|imt|oas|soat|agent)-(?=\w{10})[\w-]{20,}",
    "an Anthropic key": r"sk-ant-[a-z]{2,8}[0-9]{2}-[\w-]{20,}",
    "an OpenRouter key": r"sk-or-v1-[a-z0-9]{32,}",
    "an OpenAI key": r"sk-[\w-]{20,100}t3blbkfj[\w-]{20,}|sk-(?<![a-z]sk-)[a-z0-9]{48,}"
    r"|sk-(?<![a-z]sk-)(?:proj|svcacct|admin)-(?=[\w-]{40})[\w-]{0,150}?[a-z0-9]{20}[\w-]*",
    "a Groq key": r"gsk_[a-z0-9]{48,}",
    "an xAI key": r"xai-[a-z0-9]{60,}",
    "a Perplexity key": r"pplx-[a-z0-9]{40,}",
    "a Tavily key": r"tvly-(?:[a-z]{3,4}-)?[a-z0-9]{30,}",
    "a Hugging Face token": r"hf_(?<![a-z0-9]hf_)[a-z0-9]{34,}",
    "a Replicate token": r"r8_(?<![a-z0-9]r8_)[a-z0-9]{37,40}(?![a-z0-9])",
    "a LangSmith key": r"lsv2_(?:pt|sk)_[a-f0-9]{32}\w*",
    "an AWS key": r"akia(?<![a-z0-9]akia)[a-z2-7]{16}(?![a-z0-9])|secret_?access_?key\W{1,4}[a-z0-9/+]{40,}",
    "a Google key": r"aizasy[\w-]{33,}|gocspx-[\w-]{28,}|ya29\.(?:[a-z]\.)?[\w-]{40,}",
    "an Azure storage key": r"accountkey=[a-z0-9/+]{86}=*",
    "a DigitalOcean token": r"do[opr]_v1_[a-z0-9]{64,}",
    "a Databricks token": r"dapi(?<![a-z0-9]dapi)[a-f0-9]{32}(?![a-z0-9])",
    "a Supabase key": r"sbp_[a-f0-9]{40,}|sb_secret_[\w-]{30,}",
    "a Netlify token": r"nfp_(?<![a-z0-9]nfp_)[a-z0-9]{36,}",
    "a Tailscale key": r"tskey-[a-z]{3,8}-[a-z0-9]{8,20}-[a-z0-9]{20,}",
    "a Vault token": r"hvs\.[\w-]{90,}",
    "an npm token": r"npm_[a-z0-9]{36,}",
    "a PyPI token": r"pypi-age(?:ichlwas5vcmc|ndgvzdc5wexbplm9yzw)[\w-]{20,}",  # The site's name, in base64.
    "a RubyGems key": r"rubygems_[a-f0-9]{48,}",
    "a Docker token": r"dckr_[po]at_[\w-]{24,}",
    "a Slack token": r"xox[abceprs]-[0-9]{1,20}-[a-z0-9-]{16,}|xapp-[0-9]-[a-z0-9]{8,16}-[0-9]{8,20}-[a-z0-9]{20,}",
    "a Stripe key": r"sk_(?:live|(?<![a-z]sk_)test)_[a-z0-9]{20,}|rk_(?:live|(?<![a-z]rk_)test)_[a-z0-9]{20,}"
    r"|whsec_[a-z0-9]{32,}",
    "a SendGrid key": r"sg\.[\w-]{22}\.[\w-]{43,}",
    "a Shopify token": r"shp(?:at|ca|pa|ss)_[a-f0-9]{32,}",
    "an Atlassian token": r"atatt3[\w=-]{100,}",
    "a Linear key": r"lin_api_[a-z0-9]{40,}",
    "a Notion token": r"ntn_[a-z0-9]{40,}",
    "a private key": r"-----\s?begin[ +_a-z0-9]{1,20}private[ +_]?key(?:[ +_]block)?\s?-----.*"
    r"|age-secret-key-1[a-z0-9]{58,}",
    "an agent's token": r"ww_(?<![a-z]ww_)(?=[\w-]{43}(?![\w-]))[\w-]{0,31}?[a-z0-9]{12}[\w-]*",
}
# In lower case, these would match ordinary words such as "slovakia" and "asiapacific".
_EXACT_CASE = {
    "an AWS key": r"AKIA(?<!SLOVAKIA)[A-Z0-9]{16,}|ASIA(?<![A-Z]ASIA)[A-Z0-9]{16}(?![A-Z0-9])",
    "a Google key": r"AIza[\w-]{35,}",
}

_FLAGS = re.ASCII | re.DOTALL
PATTERNS = [
    *((kind, re.compile(form, _FLAGS | re.IGNORECASE)) for kind, form in _ANY_CASE.items()),
    *((kind, re.compile(form, _FLAGS)) for kind, form in _EXACT_CASE.items()),
]
# One pass for all formats. It is quick only while every alternative starts with a literal character.
_ANY_LOWERED = re.compile("|".join(_ANY_CASE.values()), _FLAGS)
_ANY_EXACT = re.compile("|".join(_EXACT_CASE.values()), _FLAGS)

# A presigned URL names the id of the key that signed it, and holds no secret. The "=" may be percent-encoded.
_SIGNER_ID = re.compile(r"(?i)(?:x-amz-credential|awsaccesskeyid|key-pair-id)(?:=|%(?:25)*3d)a[ks]ia[a-z0-9]{16}")
# Sites publish their Maps keys in these URLs. Other Google hosts are not exempt, since anyone can publish on some.
_MAPS_KEY = re.compile(
    r"\A(https://(?:maps\.googleapis\.com|(?:maps|www)\.google\.com)/maps[^\s?#]*\?(?:[^\s#&]*&)*?key=)AIza[\w-]{35}"
)


def kind_of_token(text: str) -> str | None:
    """The kind of token that stands in `text` unencoded, in words."""
    lowered = text.lower()
    if not (_ANY_LOWERED.search(lowered) or _ANY_EXACT.search(text)):
        return None
    if "signature" in lowered:
        text = _SIGNER_ID.sub("=", text)
    return next((kind for kind, pattern in PATTERNS if pattern.search(text)), None)


def without_maps_key(url: str) -> str:
    return _MAPS_KEY.sub(r"\1", url)
