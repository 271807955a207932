"""
Stands in for kubectl: get pods, exec and logs, with the flags and output of its reference manual.
$STANDIN_PODS names a JSON list of pods, each with `enter`, a command that leads into it.
"""

import argparse
import json
import os
import pathlib
import sys


def describe(pod):
    status = {"phase": pod["phase"]}
    if pod["phase"] == "Running":
        status["podIP"] = pod["address"]
    metadata = {"name": pod["name"], "namespace": pod["namespace"], "labels": pod["labels"]}
    return {"kind": "Pod", "metadata": metadata, "spec": {"nodeName": pod["node"]}, "status": status}


def main():
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("verb", choices=["get", "exec", "logs"])
    parser.add_argument("name")
    parser.add_argument("-n", "--namespace", default="default")
    for flags in {
        "get": ["-l --selector", "-o --output"],
        "exec": ["-c --container"],
        "logs": ["-c --container", "--since"],
    }[words[0]]:
        parser.add_argument(*flags.split())
    parser.add_argument(
        *{"exec": ["-i", "--stdin"], "logs": ["-f", "--follow"], "get": ["-A"]}[words[0]], action="store_true"
    )
    given = parser.parse_intermixed_args(words[:end])
    pods = json.loads(pathlib.Path(os.environ["STANDIN_PODS"]).read_text())
    if pods is None:
        sys.exit("error: You must be logged in to the server (Unauthorized)")
    pods = {pod["name"]: pod for pod in pods if pod["namespace"] == given.namespace}
    if given.verb == "get":
        assert (given.name, given.output) == ("pods", "json")
        wanted = dict(pair.split("=") for pair in given.selector.split(",")).items()
        items = [describe(pod) for pod in pods.values() if wanted <= pod["labels"].items()]
        print(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4))
        return
    if given.name not in pods:
        sys.exit(f'Error from server (NotFound): pods "{given.name}" not found')
    if given.container not in (None, "trainer"):
        sys.exit(f"error: container {given.container} is not valid for pod {given.name}")
    if not given.container:
        print('Defaulted container "trainer" out of: trainer, sidecar', file=sys.stderr, flush=True)
    if given.verb == "logs":
        os.execvp("tail", ["tail", "-n+1", *["-f"] * given.follow, pods[given.name]["log"]])
    assert given.stdin
    os.execvp("env", ["env", *pods[given.name]["enter"], *words[end + 1 :]])


main()
