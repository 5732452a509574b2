"""Signs each generated request as the admin, and aims some of them at things that exist."""

import json
import os
import random
from pathlib import Path

import schemathesis
from requests_http_signature import HTTPSignatureAuth, algorithms

KNOWN = json.loads(os.environ["KNOWN"])
CHOICES = random.Random(1)
SIGNER = HTTPSignatureAuth(
    key_id="admin",
    key=Path("admin.pem").read_bytes(),
    signature_algorithm=algorithms.ED25519,
    use_nonce=True,
)


@schemathesis.hook
def before_call(context, case, kwargs):
    kwargs["auth"] = SIGNER
    for name in case.path_parameters or {}:
        if name in KNOWN and CHOICES.random() < 0.7:
            case.path_parameters[name] = CHOICES.choice(KNOWN[name])
