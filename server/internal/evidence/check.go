package evidence

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Inspection is what Check found.
type Inspection struct {
	// Problems names each changed, missing or added file, or a bad signature.
	Problems []string `json:"problems"`
	// Signer is the fingerprint of the key that signed the manifest. Anyone can sign a bundle of
	// their own, so an intact one means something only if Trusted is set too.
	Signer  string `json:"signer"`
	Trusted bool   `json:"trusted"`
	Files   int    `json:"files"`
	Claim   Claim  `json:"claim"`
}

// Intact reports whether the bundle holds exactly the files that were signed.
func (i *Inspection) Intact() bool { return len(i.Problems) == 0 }

// Check compares a bundle with its manifest, in memory that does not grow with its files' size. An
// error is ErrUnreadable.
func Check(bundle io.Reader, trusted []PublicKey) (*Inspection, error) {
	inspection, _, err := inspect(bundle, trusted, func(string) bool { return false })
	return inspection, err
}

func inspect(bundle io.Reader, trusted []PublicKey, keep func(name string) bool) (*Inspection, archive, error) {
	u, err := unpack(bundle, keep)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if len(u.hashes) == 0 {
		return nil, nil, fmt.Errorf("%w: it has no folder called %s", ErrUnreadable, bundleFolder)
	}
	result := &Inspection{Problems: append([]string{}, u.strays...), Files: len(u.hashes)}
	broken := func(problem string) (*Inspection, archive, error) {
		result.Problems = append(result.Problems, problem)
		return result, nil, nil
	}
	for _, name := range []string{manifestFile, signerFile} {
		if _, ok := u.hashes[name]; !ok {
			return broken(name + " is missing")
		}
	}
	key, err := LoadPublicKey(u.kept[signerFile])
	if err != nil {
		return broken(signerFile + " was changed")
	}
	statement, err := openManifest(u.kept[manifestFile], key)
	if err != nil {
		return broken(err.Error())
	}
	claim, err := statement.GetPredicate().MarshalJSON()
	if err != nil || statement.GetPredicateType() != predicateType || json.Unmarshal(claim, &result.Claim) != nil {
		return nil, nil, fmt.Errorf("%w: its manifest is about something else", ErrUnreadable)
	}
	if version := result.Claim.FormatVersion; version < 1 || version > FormatVersion {
		return nil, nil, fmt.Errorf("%w: it has format version %d and this release reads up to %d, so upgrade Patchlane", ErrUnreadable, version, FormatVersion)
	}
	if result.Signer, err = key.KeyID(); err != nil {
		return nil, nil, err
	}
	result.Trusted = slices.ContainsFunc(trusted, func(k PublicKey) bool { return k.key.Equal(key.key) })

	delete(u.hashes, manifestFile)
	for _, subject := range statement.GetSubject() {
		if hash, ok := u.hashes[subject.GetName()]; !ok {
			result.Problems = append(result.Problems, subject.GetName()+" is missing")
		} else if hash != subject.GetDigest()["sha256"] {
			result.Problems = append(result.Problems, subject.GetName()+" was changed")
		}
		delete(u.hashes, subject.GetName())
	}
	for _, name := range slices.Sorted(maps.Keys(u.hashes)) {
		result.Problems = append(result.Problems, name+" was added")
	}
	return result, u.kept, nil
}
