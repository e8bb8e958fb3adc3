package panel_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

var wildcard = []string{"*"}

// panelClient emulates a browser without JavaScript: it stores cookies and follows redirects.
type panelClient struct {
	t          *testing.T
	origin     string
	header     http.Header
	httpClient *http.Client
}

func newPanelClient(t *testing.T, origin string) panelClient {
	jar, err := cookiejar.New(nil)
	testkit.AssertNoError(t, err)
	transport := &http.Transport{DisableKeepAlives: true}
	httpClient := &http.Client{Jar: jar, Transport: transport, Timeout: testkit.WaitTimeout}
	return panelClient{t: t, origin: origin, header: http.Header{}, httpClient: httpClient}
}

// createLinkPath returns the path and query of a new portal link.
func createLinkPath(workspace testkit.Workspace, member string) string {
	link := workspace.CreatePortalLink(member)
	_, path, _ := strings.Cut(link, "/panel/")
	return "/panel/" + path
}

// signIn creates or updates a member, and redeems a portal link for it.
func signIn(t *testing.T, workspace testkit.Workspace, member string, fields M) panelClient {
	t.Helper()
	workspace.WithMember(member, fields)
	client := newPanelClient(t, workspace.Admin.URL)
	client.get(createLinkPath(workspace, member)).assertStatus(http.StatusOK).assertPath("/panel/endpoints")
	return client
}

func signInOperator(t *testing.T, app *testkit.App, key string) panelClient {
	t.Helper()
	client := newPanelClient(t, app.URL)
	client.post("/panel/operator/sign-in", url.Values{"key": {" " + key + "\n"}}).assertStatus(http.StatusOK).
		assertPath("/panel/operator")
	return client
}

func (client panelClient) withHeader(name, value string) panelClient {
	client.header = client.header.Clone()
	client.header.Set(name, value)
	return client
}

func (client panelClient) trySend(method, path string, form url.Values) (*htmlPage, error) {
	request, err := http.NewRequestWithContext(client.t.Context(), method, client.origin+path,
		strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, client.header)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	source, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	root, err := html.Parse(strings.NewReader(string(source)))
	return &htmlPage{t: client.t, response: response, source: string(source), root: root}, err
}

func (client panelClient) send(method, path string, form url.Values) *htmlPage {
	client.t.Helper()
	p, err := client.trySend(method, path, form)
	testkit.AssertNoError(client.t, err)
	return p
}

func (client panelClient) get(path string) *htmlPage {
	client.t.Helper()
	return client.send(http.MethodGet, path, nil)
}

func (client panelClient) post(path string, form url.Values) *htmlPage {
	client.t.Helper()
	return client.send(http.MethodPost, path, form)
}

type htmlPage struct {
	t        *testing.T
	response *http.Response
	source   string
	root     *html.Node
}

func (p *htmlPage) failTest(format string, args ...any) {
	p.t.Helper()
	p.t.Fatalf("%s %s: %s\n%.1500s", p.response.Request.Method, p.response.Request.URL.Path, fmt.Sprintf(format, args...),
		strings.Join(strings.Fields(getTextContent(p.root)), " "))
}

func (p *htmlPage) assertStatus(status int) *htmlPage {
	p.t.Helper()
	if p.response.StatusCode != status {
		p.failTest("status %d, expected %d", p.response.StatusCode, status)
	}
	return p
}

func (p *htmlPage) assertPath(path string) *htmlPage {
	p.t.Helper()
	testkit.AssertEqual(p.t, "page path", p.response.Request.URL.Path, path)
	return p
}

// assertText ends the test unless the element with that id contains each text, with white space collapsed.
func (p *htmlPage) assertText(id string, texts ...string) *htmlPage {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(p.getText(id)), " "), text) {
			p.failTest("#%s does not contain %q", id, text)
		}
	}
	return p
}

// assertAbsent ends the test if a text is anywhere in the page's source.
func (p *htmlPage) assertAbsent(texts ...string) *htmlPage {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.source, text) {
			p.failTest("unexpected %q in the source", text)
		}
	}
	return p
}

func (p *htmlPage) getText(id string) string {
	p.t.Helper()
	for node := range p.root.Descendants() {
		if value, _ := getAttribute(node, "id"); value == id {
			return getTextContent(node)
		}
	}
	p.failTest("no element #%s", id)
	return ""
}

// getFormValues returns the values that a browser would submit for the unmodified page.
func (p *htmlPage) getFormValues() url.Values {
	form := url.Values{}
	for node := range p.root.Descendants() {
		name, _ := getAttribute(node, "name")
		value, hasValue := getAttribute(node, "value")
		inputType, _ := getAttribute(node, "type")
		_, checked := getAttribute(node, "checked")
		_, selected := getAttribute(node, "selected")
		switch {
		case node.Data == "textarea":
			form.Add(name, strings.ReplaceAll(getTextContent(node), "\n", "\r\n"))
		case selected:
			name, _ = getAttribute(node.Parent, "name")
			form.Add(name, value)
		case checked && !hasValue:
			form.Add(name, "on")
		case node.Data == "input" && (checked || inputType != "checkbox"):
			form.Add(name, value)
		}
	}
	form.Del("")
	return form
}

func getAttribute(node *html.Node, name string) (string, bool) {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}

func getTextContent(root *html.Node) string {
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

func getEndpointPath(sub testkit.Subscription) string { return "/panel/endpoints/" + sub.ID }

// withFields returns a copy of form with fields replaced. pairs alternates names and values.
func withFields(form url.Values, pairs ...string) url.Values {
	form = maps.Clone(form)
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}
