"""Samples in which a name seems to go but stays, or seems to stay but goes."""

from tests.conflicts.samples import Sample

OLD = "def old(): return 1\n"
GETTERS = {
    "raises": "raise AttributeError(name)",
    "literal": "if name == 'version':\n        return 1\n    elif name in ('a', 'b'):\n        return 2\n    raise E",
    "guarded": "if name != 'a':\n        raise E\n    return 1",
    "serves": "if name in ('a', 'old'):\n        return 1\n    raise E",
    "table": "if name in TABLE:\n        found = TABLE[name]\n    else:\n        raise E\n    return found",
    "stub": "...",
}

PYTHON = Sample(
    "subtle python",
    {
        **{f"{name}.py": OLD for name in GETTERS},
        "tools.py": "def old(): return 2\ndef edited(path): return 3\ndef asked(): return 4\n",
        "shapes.py": """
class Decorated:
    def copy(self): return 5
class Plain:
    def drop(self): return 6
class Made:
    def __init__(self): self.x = 1
class Renamed:
    def __init__(self): self.y = 1
""",
    },
    {
        **{f"{name}.py": f"def __getattr__(name):\n    {body}\n" for name, body in GETTERS.items()},
        "tools.py": "",
        "z.py": "def old(a, b): return a + b\ndef edited(path, mode): return 7\n",
        "shapes.py": """
@copyable
class Decorated: ...
@dataclasses.dataclass(frozen=True)
class Plain: ...
class Made:
    def __new__(cls):
        obj = super().__new__(cls)
        obj.x = 1
        return obj
class Renamed:
    def __init__(this): this.y = 1
""",
    },
    {
        "use.py": """
import raises, literal, guarded, serves, table, stub, tools, shapes
raises.old()  # => remove old
literal.old()  # => remove old
guarded.old()  # => remove old
serves.old(), table.old(), stub.old()
tools.old()  # => remove old
tools.edited()  # => move edited
shapes.Plain().drop()  # => remove Plain.drop
shapes.Decorated().copy(), shapes.Made().x, shapes.Renamed().y
def careful():
    if not hasattr(tools, "asked"):
        return
    tools.asked()
"""
    },
)

JAVASCRIPT = Sample(
    "subtle javascript",
    {"l.js": "".join(f"exports.{name} = function () {{ return '{name * 2}' }};\n" for name in "abcdefgh")},
    {"l.js": ""},
    {
        "use.js": """
const l = require("./l");
const { h } = require("./l");
if (typeof l.a === "function") l.a();
function guarded() {
  if ("b" in l) l.b();
  if (l.c) { l.c() }
  l.d && l.d();
  l.e?.();
  if (typeof h === "function") h();
}
function bare() {
  l.b(); // => remove b
  if (l.f) return; // => remove f
  return typeof l.g(); // => remove g
}
"""
    },
)

GO = Sample(
    "subtle go",
    {"go.mod": "module example.invalid/m\n", "t.go": "package m\ntype T struct { X int; Y int; Z int; W int }\n"},
    {"t.go": "package m\ntype T struct { Y int }\n"},
    {
        "use.go": """package m
var a = &T{X: 1} // => remove T.X
var b = []T{{Z: 1}} // => remove T.Z
var c = map[string]*T{"k": {W: 1}} // => remove T.W
var d, e = T{Y: 1}, map[int]T{X: {}}
"""
    },
)

RUST = Sample(
    "subtle rust",
    {
        "Cargo.toml": '[package]\nname = "m"\n',
        "src/lib.rs": "pub mod a;\npub mod b;\n",
        "src/a.rs": """
pub struct S { pub x: u8, pub y: u16, pub z: u32, pub w: u64 }
pub trait Shape { fn area(&self) -> u8 { 0 } fn gone(&self) -> u8 { 1 } }
pub struct Square;
impl Square { pub fn lifted(&self) -> u8 { 2 } }
impl Shape for Square { fn area(&self) -> u8 { 3 } }
""",
    },
    {
        "src/a.rs": """
pub struct S { pub y: u16 }
pub trait Shape { fn area(&self) -> u8 { 0 } fn lifted(&self) -> u8 { 2 } }
pub struct Square;
impl Shape for Square {}
"""
    },
    {
        "src/b.rs": """
use crate::a::{Shape, Square, S};
fn fields(z: u32, s: S) {
    S { x: 1, ..s }; // => remove S.x
    S { z, y: 2 }; // => remove S.z
    let S { w, .. } = s; // => remove S.w
}
fn methods(square: &Square) {
    square.area() + square.lifted();
    square.gone(); // => remove Shape.gone
}
"""
    },
)

JAVA = Sample(
    "subtle java",
    {
        "p/A.java": """package p;
class A {
  int size;
  int size() { return size; }
  void f() {}
  void f(int a) {}
  void log(int a, int b) {}
  void same(int a) {}
  void same(long a) {}
}
""",
        "p/Bean.java": "package p;\nclass Bean { int x; int getX() { return x; } }\n",
        "p/Point.java": "package p;\nclass Point { int x; int x() { return x; } }\n",
        "p/Outer.java": "package p;\nclass Outer {\n  int gone() { return 3; }\n  int run() { return 4; }\n\n\n\n}\n",
    },
    {
        "p/A.java": "package p;\nclass A { int size; void f() {} void log(int... all) {} void same(long a) {} }\n",
        "p/Bean.java": "package p;\n@lombok.Getter\nclass Bean { int x; }\n",
        "p/Point.java": "package p;\nrecord Point(int x) {}\n",
        "p/Outer.java": "package p;\nclass Outer {\n\n\n\n}\n",
    },
    {
        "p/Use.java": """package p;
class Use {
  void use(A a, Bean bean, Point point) {
    a.size(); // => remove A.size()
    a.f(1); // => remove A.f(_)
    a.f(); a.log(1, 2); a.same(1); bean.getX(); point.x();
  }
  int field(A a) { return a.size; }
}
""",
        "p/Outer.java": """package p;
class Outer {
  int gone() { return 3; }
  int run() { return 4; }



  class Inner { int call() { return gone(); } } // => remove Outer.gone
  class Own { int gone() { return 5; } int call() { return gone(); } }
  class Heir extends Foreign { int call() { return run(); } }
}
""",
    },
)

ALL = [PYTHON, JAVASCRIPT, GO, RUST, JAVA]
