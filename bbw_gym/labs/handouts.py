"""The students' notebooks, and the place from which they install this package."""

import json
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

NO_SOURCE = 'SOURCE = ""'  # in each notebook's install cell


def notebooks() -> list[Path]:
    """The students' notebooks. A wheel has them in this package, and a clone in examples/."""
    here = Path(__file__).parent
    folder = here / "notebooks" if (here / "notebooks").is_dir() else here / "../../examples/labs"
    if not (found := sorted(folder.resolve().glob("*.ipynb"))):
        raise FileNotFoundError("this installation of bbw-gym lacks the labs' notebooks")
    return found


def origin() -> str | None:
    """The URL that this installation came from, unless it is local or needs a login."""
    record = json.loads(metadata.distribution("bbw-gym").read_text("direct_url.json") or "{}")
    url: str = record.get("url", "")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or parts.username or parts.query:
        return None
    if parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if "subdirectory" in record else url


def write(folder: Path, source: str | None = None) -> dict[Path, str]:
    """Write the notebooks that ``folder`` lacks, and say what became of each file.

    ``source`` is a URL that pip takes, or the path of a wheel, which is copied beside them.
    """
    files = {}
    if source is not None and not _is_url(source):
        wheel = Path(source)
        if wheel.suffix != ".whl" or not wheel.is_file():
            # pip would look a bare name up in its index, where it may be somebody else's.
            raise ValueError(f"the source must be a URL or a .whl file that exists, not {source!r}")
        files[wheel.name], source = wheel.read_bytes(), wheel.name
    files |= {path.name: _with_source(path, source or "") for path in notebooks()}
    folder.mkdir(parents=True, exist_ok=True)
    return {folder / name: _create(folder / name, content) for name, content in files.items()}


def _is_url(source: str) -> bool:
    parts = urlsplit(source)
    return bool(parts.scheme and parts.netloc) or parts.scheme.endswith("file")


def _with_source(path: Path, source: str) -> bytes:
    notebook = json.loads(path.read_bytes())
    install = notebook["cells"][0]
    line = f"SOURCE = {json.dumps(source, ensure_ascii=False)}"
    install["source"] = [each.replace(NO_SOURCE, line) for each in install["source"]]
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _create(path: Path, content: bytes) -> str:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        same = path.read_bytes() == content
        return "already there" if same else "differs, and was kept; move it to get a fresh one"
    return "written"
