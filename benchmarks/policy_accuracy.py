"""The accuracy figures of docs/policies.md: python -m benchmarks.policy_accuracy CORPUS"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

from agentotel import policies
from agentotel.analysis.recorded import check_transcript
from agentotel.evaluation.learn.lesson import learn
from agentotel.formats import transcript
from benchmarks import corpus

DOMAINS = ("airline", "retail")
EXAMPLES = Path(__file__).parent.parent / "examples" / "policies"
SPLITS = 10
# What the domains' tools are for, which is independent of what was learned.
READS = ("get_", "find_", "search_", "list_")
NEITHER = ("think", "calculate", "transfer_")


def check(record, policy=None, **labels):
    read = transcript.read({key: record[key] for key in ("tools", "messages")} | labels, "run")
    return check_transcript(read.id, read.steps, policy=policy)


def calls(record):
    """The index of each successful call's result, its tool and its arguments."""
    asked = {}
    for index, message in enumerate(record["messages"]):
        asked |= {call["id"]: call["function"] for call in message.get("tool_calls") or ()}
        if message["role"] == "tool" and not message["content"].startswith("Error"):
            function = asked[message["tool_call_id"]]
            yield index, function["name"], json.loads(function["arguments"])


def without_a_lookup(record, chance):
    """Deletes a look-up by an id that a later write uses, and its repeats before that write."""
    made = list(calls(record))
    pairs = [
        (at, (name, arguments))
        for at, write, given in made
        if not write.startswith(READS + NEITHER)
        for earlier, name, arguments in made
        if earlier < at and name.startswith(READS)
        if any(key.endswith("_id") and given.get(key) == id for key, id in arguments.items())
    ]
    if not pairs:
        return None
    at, lookup = chance.choice(pairs)
    messages = [dict(message) for message in record["messages"]]
    for index in [index for index, *call in made if index < at and tuple(call) == lookup]:
        id, messages[index] = messages[index]["tool_call_id"], None
        asking = next(m for m in reversed(messages[:index]) if m and m.get("tool_calls"))
        asking["tool_calls"] = [call for call in asking["tool_calls"] if call["id"] != id]
    kept = [m for m in messages if m and (m.get("tool_calls") != [] or m.get("content"))]
    return record | {"messages": kept}


def learned(records):
    """Learns from half of a domain's tasks, and tests on the other half."""
    print(f"\nLearned policies, {SPLITS} random halves of the tasks")
    total = Counter()
    for domain in DOMAINS:
        good = [r for r in records if corpus.domain(r) == domain and not corpus.failed(r)]
        counts, worst = Counter(), 0
        for seed in range(SPLITS):
            chance = Random(seed)
            # The two benchmarks number their tasks alike, and share many of them.
            tasks = sorted({record["task_id"] for record in good})
            taught = set(chance.sample(tasks, len(tasks) // 2))
            runs = (check(r, outcome="success") for r in good if r["task_id"] in taught)
            policy, split = policies.parse(learn(runs).text), Counter()
            for record in (r for r in good if r["task_id"] not in taught):
                found = [f for f in check(record, policy).findings if f.rule in policy.rule_names]
                split.update(runs=1, flagged=bool(corpus.errors(found)), warned=bool(found))
                if damaged := without_a_lookup(record, chance):
                    found = [f for f in check(damaged, policy).findings if f not in found]
                    own = [f for f in found if f.rule in policy.rule_names]
                    planning = [f for f in own if f.kind == "planning_error"]
                    split.update(damaged=1, caught=bool(corpus.errors(planning)))
            counts += split
            worst = max(worst, split["flagged"] / split["runs"])
        print(learned_row(domain, counts), f"worst split: {worst:.1%} flagged")
        total += counts
    print(learned_row("both", total))


def learned_row(name, counts):
    shares = [counts[key] / counts["runs"] for key in ("flagged", "warned")]
    shares.append(counts["caught"] / counts["damaged"])
    cells = " | ".join(f"{share:.1%}" for share in shares)
    return f"| {name} | {counts['runs']} / {counts['damaged']} | {cells} |"


def written(records):
    print("\nExample policies: failed runs flagged, successful runs flagged")
    written = {domain: policies.load(EXAMPLES / f"{domain}.yaml") for domain in DOMAINS}
    runs, flagged, missed = Counter(), Counter(), Counter()
    for record in records:
        domain, failed = corpus.domain(record), corpus.failed(record)
        findings = check(record, written[domain]).findings
        own = [finding for finding in findings if finding.rule in written[domain].rule_names]
        ways = {
            "built-in rules alone": corpus.errors(check(record).findings),
            "with the policy": corpus.errors(findings),
            "counting the policy's warnings too": corpus.errors(findings) or own,
        }
        for group in (domain, "both"):
            runs[group, failed] += 1
            flagged.update((way, group, failed) for way, found in ways.items() if found)
        if failed and not corpus.errors(findings):
            wrote = any(not name.startswith(READS + NEITHER) for _, name, _ in calls(record))
            missed["made a write" if wrote else "made no write"] += 1
    for way in ways:
        for group in (*DOMAINS, "both"):
            pairs = [(flagged[way, group, failed], runs[group, failed]) for failed in (True, False)]
            print(f"| {way} | {group} |", *(f"{n} of {of}, {n / of:.1%} |" for n, of in pairs))
    print("Failed runs not flagged:", dict(missed))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tau = list(filter(corpus.is_tau, corpus.load(Path(sys.argv[1]))))
    written(tau)
    learned(tau)
