// @ts-check

/**
 * The part of Immutable.js's collections that Swagger UI passes to a filter.
 * @typedef {object} Collection
 * @property {number} size
 * @property {(key: string) => Collection} get
 * @property {(path: string[]) => string | undefined} getIn
 * @property {(key: string, value: Collection) => Collection} set
 * @property {(convert: (value: Collection, key: string) => Collection) => Collection} map
 * @property {(predicate: (value: Collection) => boolean) => Collection} filter
 */

/**
 * Keeps the operations whose tag, path, id or summary contains the text. Swagger UI's own filter matches only tags.
 * @param {Collection} groupsByTag
 * @param {string} text
 */
function filterOperations(groupsByTag, text) {
  const fieldPaths = [["path"], ["operation", "operationId"], ["operation", "summary"]];
  return groupsByTag
    .map((group, tag) => group.set("operations", group.get("operations").filter((operation) =>
      [tag, ...fieldPaths.map((path) => operation.getIn(path))].join(" ").toLowerCase().includes(text.toLowerCase()))))
    .filter((group) => group.get("operations").size > 0);
}

/** @type {(options: object) => void} */
const startSwaggerUI = Reflect.get(window, "SwaggerUIBundle");
startSwaggerUI({
  url: "openapi.json",
  dom_id: "#viewer",
  deepLinking: true,
  filter: true,
  validatorUrl: null,
  plugins: [() => ({ fn: { opsFilter: filterOperations } })],
});
