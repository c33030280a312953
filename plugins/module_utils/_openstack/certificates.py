"""Client certificates for a Magnum cluster. The library is one that openstacksdk brings along."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from .._core.sdk import import_sdk


def _crypto(module: str) -> Any:
    return import_sdk(f"cryptography.{module}", "cryptography")


def new_signing_request() -> tuple[str, str]:
    """A private key, and the request to sign for it as the cluster's administrator."""
    x509, pem = _crypto("x509"), _crypto("hazmat.primitives.serialization")
    key = _crypto("hazmat.primitives.asymmetric.rsa").generate_private_key(public_exponent=65537, key_size=2048)
    subject = x509.Name.from_rfc4514_string("O=system:masters,CN=admin")
    digest = _crypto("hazmat.primitives.hashes").SHA256()
    request = x509.CertificateSigningRequestBuilder().subject_name(subject).sign(key, digest)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.TraditionalOpenSSL, pem.NoEncryption())
    return private.decode(), request.public_bytes(pem.Encoding.PEM).decode()


def valid_until(certificate: bytes, key: bytes, authority: bytes) -> datetime | None:
    """None unless that authority signed the certificate, and for that key."""
    load = _crypto("x509").load_pem_x509_certificate
    try:
        client, issuer = load(certificate), load(authority)
        client.verify_directly_issued_by(issuer)
        private = _crypto("hazmat.primitives.serialization").load_pem_private_key(key, None)
    except (ValueError, TypeError, _crypto("exceptions").InvalidSignature):
        return None
    if private.public_key() != client.public_key():
        return None
    end: datetime = min(client.not_valid_after_utc, issuer.not_valid_after_utc)
    return end
