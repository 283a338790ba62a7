"""The console, as an operator works it in a browser."""

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from .waiting import until


class Console:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector, by=By.CSS_SELECTOR):
        return until(lambda: self.driver.find_elements(by, selector))[-1]

    def text(self, selector="body"):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent).join('|')", selector
        )

    def wait_for(self, text, selector="body"):
        until(lambda: text in self.text(selector))

    def go(self, title):
        self.find(title, By.LINK_TEXT).click()

    def button(self, name):
        """Waits until it can be pressed. While a dialog is open, only its own buttons can."""
        within = "//dialog" if self.has_dialog() else ""
        return self.find(f"{within}//button[not(@disabled) and (@aria-label='{name}' or .='{name}')]", By.XPATH)

    def press(self, name):
        self.button(name).click()

    def has_dialog(self):
        return bool(self.driver.find_elements(By.TAG_NAME, "dialog"))

    def focused(self):
        """The label of the button that has the focus, or else the name of that element's tag."""
        return self.driver.execute_script(
            "const e = document.activeElement; return e.tagName === 'BUTTON' ? e.ariaLabel || e.textContent : e.tagName"
        )

    def wait_for_refreshes(self, count):
        script = "let [n, done] = arguments; addEventListener('status', () => --n === 0 && done())"
        self.driver.execute_async_script(script, count)

    def fill(self, **values):
        for name, value in values.items():
            control = self.find(f"[name='{name.replace('_', '-')}']")
            if control.tag_name == "select":
                Select(control).select_by_value(value)
            else:
                control.clear()
                control.send_keys(str(value))

    def confirm(self, verb):
        self.press(verb)
        until(lambda: not self.has_dialog())

    def type(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)
