"""A project with real unit tests, and changes that alter what they expect."""

import sys

REGISTRY = f'[checks.test]\ncommand = ["{sys.executable}", "-B", "-m", "unittest"]\n'
WHY = ("--override-reason", "The price went up")


def shop(price=1, tax=2):
    return f"PRICE = {price}\nTAX = {tax}\n"


def unit_test(name, value):
    return (
        "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertEqual(shop.{name.upper()}, {value})\n"
    )


FILES = {"shop.py": shop(), "test_price.py": unit_test("price", 1), "test_tax.py": unit_test("tax", 2)}
NEW_PRICE = {"shop.py": shop(price=5), "test_price.py": unit_test("price", 5)}
NEW_TAX = {"shop.py": shop(price=5, tax=7), "test_tax.py": unit_test("tax", 7)}
