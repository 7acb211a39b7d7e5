package config

import "encoding/json"

// JSON gives every setting, each language's own too.
func (c *Config) JSON() []byte {
	encoded, _ := json.Marshal([]any{c, c.sections}) // Plain values.
	return encoded
}
