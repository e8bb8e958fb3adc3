package panel

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
)

//go:embed assets
var assetFiles embed.FS

// mime.TypeByExtension is not used, because its results depend on the system's configuration.
var mediaTypeByExtension = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": svgMediaType,
}

type asset struct {
	content   []byte
	mediaType string
	version   string // a hash of content
}

// assetMap holds the embedded files and the brand's files, by name.
type assetMap map[string]asset

func loadAssets(brand Brand) assetMap {
	assets := assetMap{}
	addAsset := func(name, mediaType string, content []byte) {
		sum := sha256.Sum256(content)
		assets[name] = asset{content: content, mediaType: mediaType, version: hex.EncodeToString(sum[:6])}
	}
	for _, file := range must(fs.Glob(assetFiles, "assets/*")) {
		addAsset(path.Base(file), mediaTypeByExtension[path.Ext(file)], must(assetFiles.ReadFile(file)))
	}
	addAsset("brand.css", mediaTypeByExtension[".css"], brand.Color.buildStylesheet())
	if brand.Logo != nil {
		addAsset("logo", brand.Logo.mediaType, brand.Logo.content)
	}
	return assets
}

func (a assetMap) getURL(name string) string {
	return "/panel/assets/" + name + "?v=" + a[name].version
}

func (a assetMap) serveAsset(rc *requestContext) error {
	file, found := a[rc.request.PathValue("name")]
	if !found {
		return apperror.NotFound("File")
	}
	header := rc.writer.Header()
	header.Set("Content-Type", file.mediaType)
	if rc.request.URL.Query().Get("v") == file.version { // another version is requested during a rolling upgrade
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if file.mediaType == svgMediaType { // a logo may have inline styles, but no scripts
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox")
	}
	http.ServeContent(rc.writer, rc.request, "", time.Time{}, bytes.NewReader(file.content))
	return nil
}
