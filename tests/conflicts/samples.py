"""Small projects, each with a change that takes symbols away and one that uses them and their look-alikes."""

from typing import NamedTuple


class Sample(NamedTuple):
    name: str
    base: dict
    giver: dict
    user: dict


PYTHON = Sample(
    "python",
    {
        "src/shop/__init__.py": "from .pay import charge, Wallet\nfrom . import tax\n",
        "src/shop/pay.py": """
import os
def charge(): return 1
def old_name(): return 2
def relocated(): return 3
def reexported(): return 4
def starred(): return 5
def outsourced(): return 6
def aging(): return 7
class Base:
    def close(self): return 0
    def pushed_down(self): ...
class Wallet(Base):
    def drain(self): return 8
    def close(self): return 9
    def lifted(self): return 10
class Foreign(dict):
    def get(self): return 11
def wallet() -> Wallet: ...
""",
        "src/shop/tax.py": "def charge(): return 'tax'\n",
        "src/shop/legacy.py": "def relic(): return 12\n",
        "src/shop/lazy.py": "def served(): return 13\ndef kept(): ...\n",
        "src/shop/cart.py": "import json\n\n\ndef a(): return json\n\n\ndef b(): ...\n\n\ndef c(): ...\n",
    },
    {
        "src/shop/__init__.py": "from .pay import Wallet\nfrom . import tax\n",
        "src/shop/pay.py": """
from outside import outsourced
from .home import reexported
def new_name(): return 2
def aging():
    warnings.warn("Use new_name", DeprecationWarning)
    return 7
class Base:
    def close(self): return 0
    def lifted(self): return 10
class Wallet(Base):
    '''Holds money.

    deprecated: whether to say so.
    '''
class Foreign(dict): pass
class Card(Base):
    def pushed_down(self): return 14
def wallet() -> Wallet: ...
""",
        "src/shop/home.py": "def relocated(): return 3\ndef reexported(): return 4\n",
        "src/shop/legacy.py": None,
        "src/shop/lazy.py": "def kept(): ...\ndef __getattr__(name): return lookup(name)\n",
        "src/shop/cart.py": "def a(): return None\n\n\ndef b(): ...\n\n\ndef c(): ...\n",
    },
    {
        "tests/test_it.py": """
import shop.pay as pay
from shop import charge as bill  # => remove charge
from shop import tax, lazy, Wallet
from shop.legacy import relic  # => remove relic
try:
    from shop.pay import starred
except ImportError:
    starred = None
def broken(given: Wallet):
    pay.charge()  # => remove charge
    pay.old_name()  # => rename old_name
    pay.relocated()  # => move relocated
    pay.aging()  # => deprecate aging
    given.drain()  # => remove Wallet.drain
    pay.wallet().drain()  # => remove Wallet.drain
    from shop.pay import starred as local  # => remove starred
def narrowed(base: pay.Base):
    return hasattr(base, 'limit') and base.pushed_down()
def sound(charge, thing):
    charge(), thing.charge(), thing.drain(), tax.charge(), starred(), dict(old_name=1), "pay.charge()"
    [relic for relic in thing]
    pay.reexported(), pay.outsourced(), lazy.served()
    Wallet().close(), Wallet().lifted(), pay.Foreign().get()
class Purse(Wallet):
    def empty(self):
        self.drain()  # => remove Wallet.drain
class Bag(Wallet):
    def drain(self): ...
    def empty(self): self.drain()
""",
        "src/shop/cart.py": (
            "import json\n\n\ndef a(): return json\n\n\ndef b(): ...\n\n\ndef c(): json.loads('')  # => remove json\n"
        ),
    },
)

TYPESCRIPT = Sample(
    "typescript",
    {
        "src/index.ts": 'export * from "./pay";\n',
        "src/pay.ts": """
export function charge() { return 1 }
export const oldName = () => 2;
export function reexported() { return 3 }
export function aging() { return 4 }
export interface Receipt { total: number }
export class Wallet { drain() { return 5 } keep() {} toString() { return "" } }
export default function pay() { return 6 }
""",
        "src/tax.ts": "export function charge() { return 'tax' }\n",
    },
    {
        "src/pay.ts": """
export const newName = () => 2;
export { reexported } from "./home";
/** @deprecated Use newName. */
export function aging() { return 4 }
export class Wallet { keep() {} }
export default function settle() { return 7 }
""",
        "src/home.ts": "export function reexported() { return 3 }\n",
    },
    {
        "src/ui/view.tsx": """
import { charge as bill } from "../index.js"; // => remove charge
import type { Receipt } from "../pay"; // => remove Receipt
import anyName, { Wallet, reexported } from "../pay";
import * as all from "..";
import { charge } from "../tax";
export class View {
  constructor(private wallet: Wallet) {}
  broken() {
    all.oldName(); // => rename oldName
    all.aging(); // => deprecate aging
    this.wallet.drain(); // => remove Wallet.drain
  }
  sound({ oldName }: any, all: any) {
    return <div onClick={() => [oldName(), all.charge(), charge(), reexported(), anyName(), this.wallet.toString()]} />;
  }
}
"""
    },
)

JAVASCRIPT = Sample(
    "javascript",
    {
        "lib/pay.js": "function charge() { return 1 }\nfunction keep() {}\nmodule.exports = { charge, keep };\n",
        "lib/tax.js": "exports.rate = function () { return 2 };\nexports.round = function () { return 3 };\n",
        "lib/mixed.js": "exports.spread = function () { return 4 };\n",
    },
    {
        "lib/pay.js": "function keep() {}\nmodule.exports = { keep };\n",
        "lib/tax.js": "function round() { return 3 }\nmodule.exports = { round };\n",
        "lib/mixed.js": "module.exports = { ...require('elsewhere') };\n",
    },
    {
        "app.js": """
const { charge } = require("./lib/pay"); // => remove charge
const tax = require("./lib/tax");
const { spread } = require("./lib/mixed");
tax.rate(); // => remove rate
tax.round();
function sound(tax) { for (const rate of tax.rate()) rate(); return { rate: 1 } }
"""
    },
)

GO = Sample(
    "go",
    {
        "go.mod": "module example.invalid/shop\n",
        "pay/pay.go": """package pay
func Charge() int { return 1 }
func Shifted() int { return 2 }
func Aging() int { return 3 }
func min(a, b int) int { return a }
type Wallet struct { Total int }
func NewWallet() *Wallet { return nil }
func (w *Wallet) Drain() int { return 4 }
func (w *Wallet) Keep() int { return 5 }
""",
        "tax/tax.go": "package tax\nfunc Charge() int { return 0 }\n",
    },
    {
        "pay/pay.go": """package pay
// Deprecated: use Shifted.
func Aging() int { return 3 }
type Wallet struct { Total int }
func NewWallet() *Wallet { return nil }
""",
        "pay/other.go": "package pay\nfunc Shifted() int { return 2 }\nfunc (w *Wallet) Keep() int { return 5 }\n",
    },
    {
        "pay/more.go": """package pay
func more(w *Wallet) {
	Charge() // => remove Charge
	min(Shifted(), w.Keep())
}
func sound(Charge func()) { Charge(); _ = Other{Charge: 1} }
""",
        "main.go": """package main
import (
	"example.invalid/shop/pay"
	"example.invalid/shop/tax"
)
func main() {
	pay.Charge() // => remove Charge
	pay.Aging() // => deprecate Aging
	w := pay.NewWallet()
	w.Drain() // => remove Wallet.Drain
	tax.Charge(pay.Shifted(), w.Keep())
}
""",
    },
)

RUST = Sample(
    "rust",
    {
        "Cargo.toml": '[package]\nname = "the-shop"\n',
        "src/lib.rs": "pub mod pay;\npub mod tax;\npub mod cart;\n",
        "src/pay.rs": """
pub fn charge() -> u8 { 1 }
pub fn reexported() -> u8 { 2 }
pub fn aging() -> u8 { 3 }
pub enum Mode { Fast, Slow }
pub struct Wallet;
impl Wallet { pub fn new() -> Self { Wallet } pub fn drain(&self) -> u8 { 4 } }
impl Default for Wallet { fn default() -> Self { Wallet } }
""",
        "src/tax.rs": "pub fn charge() -> u8 { 0 }\n",
        "src/cart/mod.rs": "",
    },
    {
        "src/pay.rs": """
pub use crate::tax::reexported;
#[deprecated(note = "no")]
pub fn aging() -> u8 { 3 }
pub enum Mode { Fast }
#[derive(Default)]
pub struct Wallet;
impl Wallet { pub fn new() -> Self { Wallet } }
""",
        "src/tax.rs": "pub fn charge() -> u8 { 0 }\npub fn reexported() -> u8 { 2 }\n",
    },
    {
        "src/cart/mod.rs": """
use crate::pay::{self, Mode, Wallet};
use super::tax::charge;
fn broken(mode: Mode) {
    crate::pay::charge(); // => remove charge
    println!("{}", pay::aging()); // => deprecate aging
    let wallet = Wallet::new();
    wallet.drain(); // => remove Wallet.drain
    if let Mode::Slow = mode {} // => remove Mode.Slow
}
fn namesake(pay: &Wallet) { pay::charge(); } // => remove charge
fn sound(other: Other) { charge(); pay::reexported(); Wallet::default(); other.drain(); Mode::Fast; }
""",
        "tests/it.rs": "use the_shop::pay::charge; // => remove charge\n",
    },
)

JAVA = Sample(
    "java",
    {
        "src/main/java/shop/Pay.java": """package shop;
public class Pay {
  public static int charge() { return 1; }
  public int drain() { return 2; }
  public int over(int a) { return 3; }
  public int over() { return 4; }
  public int aging() { return 5; }
  public String toString() { return ""; }
}
""",
        "src/main/java/shop/Relic.java": "package shop;\npublic class Relic {}\n",
        "src/main/java/tax/Pay.java": "package tax;\npublic class Pay { public static int charge() { return 0; } }\n",
    },
    {
        "src/main/java/shop/Pay.java": """package shop;
public class Pay {
  public int over() { return 4; }
  @Deprecated public int aging() { return 5; }
}
""",
        "src/main/java/shop/Relic.java": None,
    },
    {
        "src/test/java/shop/PayTest.java": """package shop;
import java.util.*;
class PayTest {
  private Pay pay;
  Relic relic; // => remove Relic
  void broken() {
    Pay.charge(); // => remove Pay.charge
    pay.drain(); // => remove Pay.drain
    new Pay().aging(); // => deprecate Pay.aging
  }
  void sound(Other pay) { pay.drain(); this.pay.over(); this.pay.toString(); }
}
""",
        "src/main/java/app/App.java": """package app;
import tax.Pay;
import shop.Relic; // => remove Relic
class App { int sound() { return Pay.charge(); } }
""",
    },
)

ALL = [PYTHON, TYPESCRIPT, JAVASCRIPT, GO, RUST, JAVA]
