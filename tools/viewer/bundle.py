"""Usage: bundle.py PAGE_FOLDER > page.c

Joins index.html, style.css and the modules that main.js imports into one page, so that a report is
one file. Modules may only use `import { a, b } from "./name.js"` and exported declarations.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
DOC_COMMENT = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)


def add_module(folder: Path, name: str, modules: dict[str, str], importers: list[str]) -> None:
    """Adds a module after those that it imports."""
    if name in importers:
        sys.exit(f"bundle.py: a cycle of imports: {' -> '.join([*importers, name])}")
    if name in modules:
        return
    text = DOC_COMMENT.sub("", (folder / f"{name}.js").read_text("utf-8"))
    for _, imported in IMPORT.findall(text):
        add_module(folder, imported, modules, [*importers, name])
    exports = ", ".join(exported for _, exported in EXPORT.findall(text))
    body = EXPORT.sub(r"\1", IMPORT.sub(r"const \1 = $\2;", text))
    if re.search(r"^(import|export)\b|</script|<!--", body, re.MULTILINE):
        sys.exit(f"bundle.py: {name}.js has an import, an export or a tag that cannot be bundled")
    modules[name] = f"const ${name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"


def policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def page_of(folder: Path) -> bytes:
    modules: dict[str, str] = {}
    add_module(folder, "main", modules, [])
    script = "".join(modules.values())
    style = (folder / "style.css").read_text("utf-8")
    parts = {
        "SCRIPT": script,
        "SCRIPT_HASH": policy_hash(script),
        "STYLE": style,
        "STYLE_HASH": policy_hash(style),
    }
    frame = (folder / "index.html").read_text("utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda found: parts[found[1]], frame).encode()


def main() -> None:
    page = page_of(Path(sys.argv[1]))
    print('#include "tools/viewer/server/page.h"\n\nconst unsigned char viewer_page[] = {')
    for start in range(0, len(page), 24):
        print("".join(f"{byte}," for byte in page[start : start + 24]))
    print("};\nconst size_t viewer_page_size = sizeof viewer_page;")


if __name__ == "__main__":
    main()
