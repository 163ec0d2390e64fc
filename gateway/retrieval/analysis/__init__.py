"""Turns a text into chunks and terms. Any change to the code here makes stored analyses and vectors obsolete."""
