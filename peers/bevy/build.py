#!/usr/bin/env python3
"""Builds the harness against scratch copies of two Bevy crates, edited by pattern.

Usage: build.py SCRATCH_FOLDER. The program is then SCRATCH_FOLDER/target/release/bevy-field.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

HARNESS = Path(__file__).resolve().parent
RASTER = "src/meshlet/visibility_buffer_raster_node.rs"
HOOK = """
/// Called where the GPU's work passes from one stage to the next, with the name of the next.
pub static STAGE_HOOK: std::sync::OnceLock<fn(&mut CommandEncoder, &'static str)> = std::sync::OnceLock::new();
fn stage(encoder: &mut CommandEncoder, name: &'static str) {
    if let Some(hook) = STAGE_HOOK.get() { hook(encoder, name); }
}
"""

# An edit of one file: its path, a pattern, the replacement, and how many times the pattern must match.
Edit = tuple[str, str, str, int]


def stage_before(pattern: str, name: str, matches: int) -> Edit:
    """An edit that starts the timed stage `name` before each line that matches `pattern`."""
    return RASTER, rf"^ +{pattern}", rf'stage(ctx.command_encoder(), "{name}");\n\g<0>', matches


EDITS: dict[str, list[Edit]] = {
    # Depth is the upper half of a 64-bit texel, so the shift has to come before the narrowing.
    "bevy_core_pipeline": [
        ("src/mip_generation/experimental/downsample_depth.wgsl", r"\.r\) >> shift\)", ".r >> shift))", 4),
    ],
    # Patterns that match twice do so once for cameras and once for shadow views.
    "bevy_pbr": [
        stage_before(r"clear_visibility_buffer_pass\($", "compute", 2),
        stage_before(r"let mut hardware_pass\b", "hardware", 1),
        stage_before(r"let mut fill_counts_pass\b", "compute", 1),
        stage_before(r"resolve_depth\($", "rest", 2),
        stage_before(r"meshlet_view_resources\s+\.depth_pyramid$", "compute", 4),
        stage_before(r"time_span\w*\.end\(", "rest", 2),
        (RASTER, r"\Z", HOOK, 1),
        ("src/meshlet/mod.rs", r"\Z", "\npub use visibility_buffer_raster_node::STAGE_HOOK;\n", 1),
    ],
}


def edited_copy(source: Path, copy: Path, edits: list[Edit]) -> None:
    """Copies a crate and edits it. The copy appears whole or not at all."""
    partial = copy.with_suffix(".partial")
    shutil.copytree(source, partial, dirs_exist_ok=True)
    for file, pattern, replacement, expected in edits:
        text, found = re.subn(pattern, replacement, (partial / file).read_text("utf-8"), flags=re.MULTILINE)
        if found != expected:
            sys.exit(f"{source / file}: {pattern} matches {found} times, not {expected}")
        (partial / file).write_text(text, "utf-8")
    partial.rename(copy)


def main(scratch: Path) -> int:
    # Cargo writes a patch into the lock file, so the harness is built from a copy as well.
    harness = scratch / "harness"
    shutil.copytree(HARNESS, harness, dirs_exist_ok=True)
    metadata = subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=harness)
    sources = {each["name"]: Path(each["manifest_path"]).parent for each in json.loads(metadata)["packages"]}
    command = ["cargo", "build", "--release", "--target-dir", str(scratch / "target")]
    for crate, edits in EDITS.items():
        copy = scratch / crate
        if not copy.exists():
            edited_copy(sources[crate], copy, edits)
        command += ["--config", f"patch.crates-io.{crate}.path={json.dumps(str(copy))}"]
    return subprocess.call(command, cwd=harness)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
