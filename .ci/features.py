"""Reads `cargo metadata`, and prints each package on a line by itself and then once with each of its features."""

import json
import sys

for package in json.load(sys.stdin)["packages"]:
    print(package["name"])
    for feature in package["features"]:
        if feature != "default":
            print(package["name"], feature)
