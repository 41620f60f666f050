"""Short ways to use the pages in a browser."""

from playwright.sync_api import expect

expect.set_options(timeout=90_000)


def log_in(page, url, password, username="admin"):
    page.goto(url)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()


def fill(page, **labelled):
    for label, text in labelled.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)
