"""Looking at processes, any of which may end at that moment."""

import psutil


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def command_line(process):
    try:
        return " ".join(process.cmdline()).strip()
    except psutil.Error:
        return ""
