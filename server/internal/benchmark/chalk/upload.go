package chalk

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

const partSize = 16 << 20

// destination says how to upload. Which of its ways is set depends on the cloud behind the account.
type destination struct {
	UploadSessionID   string
	Direct, Resumable struct{ SignedUploadURI string }
	Multipart         struct{ SignedUploadUris []string }
	AzureBlock        struct {
		SignedBlobURI, BlockIDPrefix string
		PartSize                     int `json:",string"`
	}
}

// upload makes a dataset of a Parquet file, and returns its id and its revision's.
func (s *session) upload(ctx context.Context, name string, file []byte) (dataset, revision string, err error) {
	var to destination
	sizes := object{"contentSize": strconv.Itoa(len(file)), "partSize": strconv.Itoa(partSize)}
	if err := s.call(ctx, datasets, "GetDatasetUploadUris", sizes, &to); err != nil {
		return "", "", err
	}
	if err := to.put(ctx, file); err != nil {
		return "", "", fmt.Errorf("uploading the rows: %w", err)
	}
	var answer struct {
		Dataset struct {
			ID                 string
			MostRecentRevision struct{ DatasetID, OfflineQueryID string }
		}
	}
	err = s.call(ctx, datasets, "FinalizeDatasetUpload", object{
		"uploadSessionId": to.UploadSessionID, "datasetName": name, "arrowSchemaSerialized": arrowSchema(),
	}, &answer)
	latest := answer.Dataset.MostRecentRevision
	if err == nil && latest.OfflineQueryID == "" {
		err = errors.New("FinalizeDatasetUpload named no revision")
	}
	return cmp.Or(answer.Dataset.ID, latest.DatasetID), latest.OfflineQueryID, err
}

func (d destination) put(ctx context.Context, file []byte) error {
	switch whole := cmp.Or(d.Direct.SignedUploadURI, d.Resumable.SignedUploadURI); {
	case whole != "":
		_, _, err := send(ctx, http.MethodPut, whole, nil, file)
		return err
	case len(d.Multipart.SignedUploadUris) >= 2:
		return putParts(ctx, d.Multipart.SignedUploadUris, file)
	case d.AzureBlock.SignedBlobURI != "":
		return d.putBlocks(ctx, file)
	}
	return errors.New("no known way to upload was offered")
}

// putParts is S3's upload. The last address completes it.
func putParts(ctx context.Context, addresses []string, file []byte) error {
	type part struct {
		PartNumber int
		ETag       string
	}
	var manifest struct {
		XMLName xml.Name `xml:"CompleteMultipartUpload"`
		Part    []part
	}
	parts := len(addresses) - 1
	for chunk := range slices.Chunk(file, (len(file)+parts-1)/parts) {
		_, header, err := send(ctx, http.MethodPut, addresses[len(manifest.Part)], nil, chunk)
		if err != nil {
			return err
		}
		manifest.Part = append(manifest.Part, part{len(manifest.Part) + 1, header.Get("ETag")})
	}
	return commit(ctx, http.MethodPost, addresses[parts], manifest)
}

func (d destination) putBlocks(ctx context.Context, file []byte) error {
	var manifest struct {
		XMLName xml.Name `xml:"BlockList"`
		Latest  []string
	}
	blob := d.AzureBlock
	for chunk := range slices.Chunk(file, cmp.Or(max(blob.PartSize, 0), partSize)) {
		id := fmt.Sprintf("%s-%010d", blob.BlockIDPrefix, len(manifest.Latest))
		if _, _, err := send(ctx, http.MethodPut, withQuery(blob.SignedBlobURI, "comp=block&blockid="+url.QueryEscape(id)), nil, chunk); err != nil {
			return err
		}
		manifest.Latest = append(manifest.Latest, id)
	}
	return commit(ctx, http.MethodPut, withQuery(blob.SignedBlobURI, "comp=blocklist"), manifest)
}

func commit(ctx context.Context, method, address string, manifest any) error {
	body, err := xml.Marshal(manifest)
	if err != nil {
		return err
	}
	answer, _, err := send(ctx, method, address, http.Header{"Content-Type": {"application/xml"}}, append([]byte(xml.Header), body...))
	// S3 may answer 200 and then report a failure in the body.
	if code := storageErrorCode(answer); code != "" {
		return errors.New(code)
	}
	return err
}

func storageErrorCode(answer []byte) string {
	var failure struct {
		XMLName xml.Name `xml:"Error"`
		Code    string
	}
	_ = xml.Unmarshal(answer, &failure) // Anything else has no code.
	return failure.Code
}
