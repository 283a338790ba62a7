"""A headless Chromium that reaches only this machine, and takes any certificate."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def chromium(*local_names):
    """Each of `local_names` stands for 127.0.0.1."""
    options = webdriver.ChromeOptions()
    for option in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument("--" + option)
    rules = [*(f"MAP {name} 127.0.0.1" for name in local_names), "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"]
    options.add_argument("--host-resolver-rules=" + ", ".join(rules))
    options.accept_insecure_certs = True
    options.add_argument("--no-proxy-server")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
