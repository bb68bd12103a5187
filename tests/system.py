"""Tests that need more of the machine than Python."""

import os
import shutil
import subprocess

import pytest


def need(reason, *programs, namespaces=()):
    """Skip unless these programs and namespaces are to be had. In CI, fail."""
    path = os.environ["PATH"] + ":/usr/sbin"
    missing = [name for name in programs if not shutil.which(name, path=path)]
    probe = ["unshare", *namespaces, "true"] if namespaces else ["true"]
    if missing or subprocess.run(probe, capture_output=True).returncode:
        lack = f"{reason} needs {', '.join(missing) or 'the right to make namespaces (root)'}"
        (pytest.fail if os.environ.get("STARTOVER_REQUIRE_SYSTEM") else pytest.skip)(lack)
