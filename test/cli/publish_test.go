package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

const exactData = `{"z":1.10,"id":9007199254740993,"u":"a<b>&c","n":"x\u0000y"}`

func TestPublishOneEvent(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, sh := app.CreateWorkspace("acme"), newPlatformShell(t, app)
		const line = "publish contact.created --workspace acme --resource c1 --idempotency-key k --data"
		id := sh.runJSON(line, exactData).AssertEqual("duplicate", false).GetString("id")
		sh.withStdin(strings.NewReader("\uFEFF"+strings.ReplaceAll(exactData, ",", ",\r\n  ")+"\r\n")).run(line, "@-").
			waitForStdout("Already published as " + id)
		sh.start(line, "{}").assertExitCode(1)
		feed := getFeed(acme).AssertEqual("data.0.resource.id", "c1")
		testkit.AssertEqual(t, "data", strings.Count(feed.Text, exactData), 1)
	})
}

func TestPublishFileIsIdempotentAfterFixingLines(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme, sh := app.CreateWorkspace("acme"), newPlatformShell(t, app)
		repeatedLine := `{"type":"contact.created","data":` + exactData + `}`
		lines := []string{
			repeatedLine, repeatedLine, "",
			`{"type":"contact.craeted"}`,
			`{"type":"contact.created",`,
			`{"type":"contact.created","idempotency_key":"k"}`,
			`{"type":"contact.created","idempotency_key":"k","data":{"other":1}}`,
			`{"type":"contact.created","data":{"big":"` + strings.Repeat("x", 3<<20) + `"}}`,
			"{\"type\":\"contact.created\",\"data\":{\"n\":\"a\xf1o\"}}",
		}
		for i := range 1200 {
			lines = append(lines, fmt.Sprintf(`{"workspace_id":"acme","type":"contact.created","data":{"n":%d}}`, i))
		}
		sh.writeFile("events.jsonl", "\uFEFF"+strings.Join(lines, "\r\n"))
		firstRun := sh.start("publish --file events.jsonl --workspace acme").assertExitCode(1)
		firstRun.waitForStdout("^1203 published, 0 already published, 5 refused")
		firstRun.waitForStderr(`\Aline 4: type: .*\nline 5: Invalid JSON.*\nline 7: .*\n` +
			`line 8: longer than.*\nline 9: .*UTF-8.*\nrecado: 5 lines were refused`)
		feed := getFeed(acme).AssertEqual("data.3.data.n", 0).AssertEqual("data.199.data.n", 196)
		testkit.AssertEqual(t, "identical events", strings.Count(feed.Text, exactData), 2)

		fixedLines := append([]string{`{"type":"contact.created"}`, repeatedLine, repeatedLine, lines[5]}, lines[9:]...)
		sh.withStdin(strings.NewReader(strings.Join(fixedLines, "\n"))).runJSON("publish --file - --workspace acme").
			AssertEqual("published", 1).AssertEqual("duplicates", 1203)
		sh.withStdin(strings.NewReader(repeatedLine)).runJSON("publish --file - --workspace acme --label again").
			AssertEqual("published", 1)

		sh.withStdin(strings.NewReader("[\n" + repeatedLine + "\n]")).start("publish --file - --workspace acme").
			assertExitCode(1).waitForStderr("line 1 starts a JSON document.*jq")
		sh.withStdin(strings.NewReader(repeatedLine + "\r" + repeatedLine)).start("publish --file - --workspace acme").
			assertExitCode(1).waitForStderr("line 1: .*CR alone")
		sh.start("publish --file events.jsonl --workspace acme --admin-key wrong").assertExitCode(1).
			waitForStdout("^0 published, 0 already published, 0 refused")
	})
}

func TestPublishFileStreamsFromOpenPipe(t *testing.T) {
	t.Parallel()
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme, receiver := app.CreateWorkspace("acme"), testkit.NewReceiver(t)
	acme.Subscribe(receiver.URL)
	reader, writer, err := os.Pipe()
	testkit.AssertNoError(t, err)
	defer reader.Close()
	defer writer.Close()
	publisher := newPlatformShell(t, app).withStdin(reader).start("publish --file - --workspace acme")
	fmt.Fprintln(writer, `{"type":"contact.created"}`)
	receiver.WaitForRequests(1)
	publisher.interrupt().assertExitCode(130).waitForStderr("interrupted")
}
