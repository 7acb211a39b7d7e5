package daytona

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// base holds all of a sandbox's files on its machine.
const base = "/patchlane"

// dockerfile adds bubblewrap to the target's image, and records the image's variables, which at
// run time are mixed with Daytona's own. Daytona takes an entrypoint only from here.
const dockerfile = `FROM %s
USER root
RUN command -v bwrap || (apt-get update && apt-get install -y bubblewrap) || apk add bubblewrap tar coreutils || dnf install -y bubblewrap
RUN mkdir -p ` + base + ` && (unset HOME HOSTNAME PWD OLDPWD; export -p) >` + base + `/image-env
ENTRYPOINT ["sleep", "infinity"]
`

const buildTime = 30 * time.Minute

// template returns the name of an active Daytona snapshot of an image, which machines start from.
func (p *Provider) template(ctx context.Context, image string, progress func(string)) (string, error) {
	// The name comes from the target's files, and goes into a Dockerfile.
	if strings.Trim(image, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@") != "" || image[0] == '-' {
		return "", fmt.Errorf("%q is not the name of an image", image)
	}
	if _, tag, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":"); tag == "" || tag == "latest" || tag == "lts" || tag == "stable" {
		return "", fmt.Errorf("give the image %s a version as its tag, or a digest: Daytona takes no other", image)
	}
	o := p.options
	wanted := map[string]any{
		"cpu": o.CPUs, "memory": o.MemoryGiB, "disk": o.DiskGiB,
		"buildInfo": map[string]any{"dockerfileContent": fmt.Sprintf(dockerfile, image), "contextHashes": []string{}},
	}
	if o.Region != "" {
		wanted["regionId"] = o.Region
	}
	name := fmt.Sprintf("%s%.8x", namePrefix, sha256.Sum256(fmt.Append(nil, wanted)))
	wanted["name"] = name
	began := false
	return name, p.client.poll(ctx, "build the image "+image, buildTime, func(ctx context.Context) (bool, error) {
		var found struct{ ID, State, ErrorReason string }
		err := p.client.api(ctx, http.MethodGet, "/snapshots/"+name, nil, &found)
		byID := "/snapshots/" + url.PathEscape(found.ID)
		switch {
		case statusOf(err) == http.StatusNotFound:
			if began = true; progress != nil {
				progress("building " + image + " on Daytona")
			}
			// In a conflict, another run has just begun the same.
			if err = p.client.api(ctx, http.MethodPost, "/snapshots", wanted, nil); statusOf(err) == http.StatusConflict {
				err = nil
			}
		case err != nil:
		case found.State == "inactive":
			err = p.client.api(ctx, http.MethodPost, byID+"/activate", nil, nil)
		case found.State != "error" && found.State != "build_failed":
		case began:
			err = fmt.Errorf("building the image %s on Daytona: %s", image, found.ErrorReason)
		default:
			// An earlier run's failure would otherwise hold the name for ever.
			err = p.client.api(ctx, http.MethodDelete, byID, nil, nil)
		}
		return found.State == "active", err
	})
}
