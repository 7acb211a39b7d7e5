package evidence

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// PublicKey checks signatures. It is a dsse.Verifier.
type PublicKey struct{ key ed25519.PublicKey }

// Signer is an installation's Ed25519 key. It is a dsse.Signer.
type Signer struct {
	PublicKey
	private ed25519.PrivateKey
}

var _ dsse.SignerVerifier = (*Signer)(nil)

// GenerateKey returns a new private key as PKCS #8 PEM.
func GenerateKey() ([]byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// LoadSigner reads what GenerateKey wrote.
func LoadSigner(encoded []byte) (*Signer, error) {
	if block, _ := pem.Decode(encoded); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := key.(ed25519.PrivateKey); ok {
			return &Signer{PublicKey{private.Public().(ed25519.PublicKey)}, private}, nil
		}
	}
	return nil, errors.New("the signing key is not an Ed25519 private key in PEM")
}

// LoadPublicKey reads what PublicKey.PEM wrote.
func LoadPublicKey(encoded []byte) (PublicKey, error) {
	if block, _ := pem.Decode(encoded); block != nil {
		key, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if public, ok := key.(ed25519.PublicKey); ok {
			return PublicKey{public}, nil
		}
	}
	return PublicKey{}, errors.New("it is not an Ed25519 public key in PEM, as `patchlane evidence key` prints one")
}

// PEM encodes the key as OpenSSL does.
func (k PublicKey) PEM() []byte {
	der, _ := x509.MarshalPKIXPublicKey(k.key) // It cannot fail for Ed25519.
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

// KeyID is the key's fingerprint, as OpenSSH writes one.
func (k PublicKey) KeyID() (string, error) { return dsse.SHA256KeyID(k.key) }

// Public returns the ed25519.PublicKey.
func (k PublicKey) Public() crypto.PublicKey { return k.key }

// Verify checks a signature over data.
func (k PublicKey) Verify(_ context.Context, data, signature []byte) error {
	if !ed25519.Verify(k.key, data, signature) {
		return errors.New("the signature does not match")
	}
	return nil
}

// Sign signs data. Ed25519 needs no randomness, which keeps a bundle deterministic.
func (s *Signer) Sign(_ context.Context, data []byte) ([]byte, error) {
	return ed25519.Sign(s.private, data), nil
}
