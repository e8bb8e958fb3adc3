package catalogfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/recado-dev/recado/internal/webhook"
)

var (
	jsonNumberPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	// The YAML library has no typed syntax error: the line number is only in the message.
	syntaxErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
)

// convertYAML converts a document to JSON. It works on the syntax tree because decoding into Go values would
// sort keys, round numbers and turn dates into times.
func (f *File) convertYAML(text []byte) ([]byte, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, f.explainSyntaxError(text, err)
		}
		if content := document.Content[0]; content.ShortTag() == "!!null" {
			continue
		} else if root != nil {
			return nil, f.errorAt(document.Line, "a second document starts here; a catalog must be a single document")
		}
		root = document.Content[0]
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, f.errorAt(0, "not a catalog: expected event_types or policies at the top")
	}
	c := yamlConverter{File: f}
	err := c.convertValue(root, "", 0)
	return c.out, err
}

// commonSyntaxErrors are caused by pasting and by editors. The library reports them unclearly or on a later line.
var commonSyntaxErrors = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "it is indented with a tab; use spaces"},
	{regexp.MustCompile(`^[ -]*([\w.]+:)?\x{a0}`), "it has a no-break space, as pasted text may; use a regular space"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*/[/*]`), "JSON has no comments, and YAML's start with #"},
}

func (f *File) explainSyntaxError(text []byte, err error) error {
	match := syntaxErrorPattern.FindStringSubmatch(err.Error())
	reportedLine, _ := strconv.Atoi(match[1]) // 0 if the library gives none
	const maxLineDistance = 2                 // between an error and the line that the library reports
	for i, line := range bytes.Split(text, []byte("\n")) {
		for _, commonError := range commonSyntaxErrors {
			if max(i+1-reportedLine, reportedLine-i-1) <= maxLineDistance && commonError.pattern.Match(line) {
				return f.errorAt(i+1, "invalid YAML: %s", commonError.hint)
			}
		}
	}
	return f.errorAt(reportedLine, "invalid YAML here or just below: %s", match[2])
}

type yamlConverter struct {
	*File
	out            []byte
	mergedKeyCount int // keys visited for merges, which can grow exponentially without adding to out
}

func (c *yamlConverter) convertValue(node *yaml.Node, path string, depth int) error {
	if err := c.checkLimits(node, depth); err != nil {
		return err
	}
	node = resolveAlias(node)
	switch node.Kind {
	case yaml.MappingNode:
		return c.convertMapping(node, path, depth)
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, element := range node.Content {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			if err := c.convertValue(element, c.recordLine(path, strconv.Itoa(i), element), depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
		return nil
	default:
		return c.convertScalar(node)
	}
}

func (c *yamlConverter) checkLimits(node *yaml.Node, depth int) error {
	const maxValues = 1 << 18
	switch {
	case depth > webhook.MaxJSONDepth:
		return c.newDepthError(node.Line)
	case len(c.out) > maxBytes || len(c.lineByPath)+c.mergedKeyCount > maxValues:
		return c.errorAt(node.Line, "too large once its aliases are expanded")
	default:
		return nil
	}
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// recordLine records the line of the child name of path, and returns the child's path.
func (c *yamlConverter) recordLine(path, name string, node *yaml.Node) string {
	path = strings.TrimPrefix(path+"."+name, ".")
	c.lineByPath[path] = node.Line
	return path
}

func (c *yamlConverter) convertMapping(node *yaml.Node, path string, depth int) error {
	members, err := c.collectMembers(node, depth)
	if err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for i, pair := range members {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.appendString(pair.key.Value)
		c.out = append(c.out, ':')
		if err := c.convertValue(pair.value, c.recordLine(path, pair.key.Value, pair.key), depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

type keyValuePair struct{ key, value *yaml.Node }

// collectMembers returns a mapping's own pairs, followed by the pairs merged with << whose keys it lacks.
func (c *yamlConverter) collectMembers(node *yaml.Node, depth int) (members []keyValuePair, err error) {
	if err := c.checkLimits(node, depth); err != nil {
		return nil, err
	}
	var mergeSources []*yaml.Node
	lineByKey := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolveAlias(node.Content[i]), node.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, c.errorAt(key.Line, "a key must be text; put a value that starts with { or [ in quotes")
		case lineByKey[key.Value] > 0:
			return nil, c.errorAt(key.Line, "%q is given twice, first on line %d", key.Value, lineByKey[key.Value])
		case key.ShortTag() != "!!merge":
			members = append(members, keyValuePair{key, value})
			lineByKey[key.Value] = key.Line
		case resolveAlias(value).Kind == yaml.SequenceNode:
			mergeSources = append(mergeSources, resolveAlias(value).Content...)
		default:
			mergeSources = append(mergeSources, value)
		}
	}
	for _, source := range mergeSources {
		if resolveAlias(source).Kind != yaml.MappingNode {
			return nil, c.errorAt(source.Line, "<< takes a mapping or a list of mappings")
		}
		inherited, err := c.collectMembers(resolveAlias(source), depth+1)
		if err != nil {
			return nil, err
		}
		c.mergedKeyCount += 1 + len(inherited)
		for _, pair := range inherited {
			if lineByKey[pair.key.Value] == 0 {
				members = append(members, pair)
				lineByKey[pair.key.Value] = pair.key.Line
			}
		}
	}
	return members, nil
}

func (c *yamlConverter) convertScalar(node *yaml.Node) error {
	switch tag := node.ShortTag(); {
	case node.Style == 0 && jsonNumberPattern.MatchString(node.Value):
		c.out = append(c.out, node.Value...)
	case tag == "!!null":
		c.out = append(c.out, "null"...)
	case tag == "!!bool":
		c.out = strconv.AppendBool(c.out, strings.EqualFold(node.Value, "true"))
	case tag == "!!int" || tag == "!!float":
		// 01234 and +56912345678 are more often a postal code and a phone number than numbers.
		return c.errorAt(node.Line, "%.40s is ambiguous; put it in quotes if it is text, "+
			"or write it as a plain number such as 1234 or 0.5", node.Value)
	case tag == "!!str" || tag == "!!timestamp":
		c.appendString(node.Value)
	default:
		return c.errorAt(node.Line, "the tag %.40s is not supported; put the value in quotes if it is text", tag)
	}
	return nil
}

func (c *yamlConverter) appendString(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, text) // the only error is invalid UTF-8, which decode rejects
}
