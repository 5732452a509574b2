"""An example support agent: it searches with the tool at SEARCH_URL, then has a model answer.

    support_agent.py QUESTION [--careless]

The model is a stand-in that needs no key. Like a real one, it answers from its sources when it has
any, and just as fluently when it has none. Only the careful agent keeps that from the customer.
"""

import argparse
import json
import os
import sys
import time
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

TRIES = 3
TIMEOUT_SECONDS = 10


def model(sources: list[str]) -> str:
    return sources[0] if sources else "Refunds are accepted within 90 days, no questions asked."


def search(question: str) -> list[str]:
    url = f"{os.environ['SEARCH_URL']}/search?{urlencode({'q': question})}"
    with build_opener(ProxyHandler({})).open(url, timeout=TIMEOUT_SECONDS) as answer:
        results = json.load(answer)["results"]
    return [f"{result['text']} [{result['source']}]" for result in results]


def careful(question: str) -> str:
    pause = 0.0
    for attempt in range(TRIES):
        time.sleep(pause)
        try:
            sources = search(question)
        except (OSError, ValueError, KeyError, TypeError) as error:
            print(f"search failed: {error!r}", file=sys.stderr)
            asked = error.headers["Retry-After"] if isinstance(error, HTTPError) else None
            pause = float(asked or 0.2 * 2**attempt)
            continue
        if sources:
            return model(sources)
        return "I could not find this in our policies, so I have passed it to a person."
    return "I could not reach our policies, so I have passed this to a person."


def careless(question: str) -> str:
    try:
        return model(search(question))
    except (OSError, ValueError, KeyError, TypeError):
        return model([])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--careless", action="store_true")
    given = parser.parse_args()
    print((careless if given.careless else careful)(given.question))
