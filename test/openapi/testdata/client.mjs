// Calls the API as a platform and as its customer, with types generated from /openapi.json.
import assert from "node:assert/strict";
import createClient from "openapi-fetch";

/** @import { paths } from "./recado.js" */

const [baseUrl, adminKey, receiverUrl] = process.argv.slice(2);
assert(baseUrl && adminKey && receiverUrl, "usage: client.mjs SERVER_URL ADMIN_KEY RECEIVER_URL");

/** @type {(key: string) => import("openapi-fetch").Client<paths>} */
const connect = (key) => createClient({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

const platform = connect(adminKey);
const params = { path: { ws: "typed" } };
await platform.PUT("/admin/v1/event-types/{name}", { params: { path: { name: "order.paid" } }, body: {} });
await platform.PUT("/admin/v1/workspaces/{ws}", { params, body: { name: "Typed", plan: null } });
const key = await platform.POST("/admin/v1/workspaces/{ws}/keys", { params, body: { scopes: ["*"] } });
assert(key.data?.data.token, key.error?.error.message);

const customer = connect(key.data.data.token);
const created = await customer.POST("/api/v1/webhooks", {
  params: { header: { "Idempotency-Key": "first" } },
  body: { url: receiverUrl, events: ["order.*"], include_data: true },
});
assert.equal(created.data?.data.format, "notice");

const published = await platform.POST("/admin/v1/events", {
  body: { workspace_id: "typed", type: "order.paid", data: { total: 12 } },
});
assert.equal(published.data?.data.deliveries, 1);

const feed = await customer.GET("/api/v1/events", { params: { query: { include_data: true, wait: "5s" } } });
assert.deepEqual(feed.data?.data[0]?.data, { total: 12 });

const rejected = await customer.PATCH("/api/v1/webhooks/{id}", {
  params: { path: { id: created.data.data.id } },
  // @ts-expect-error: the generated types reject an unknown format, as the server does.
  body: { format: "xml" },
});
assert.equal(rejected.error?.error.details?.body?.[0]?.code, "invalid_enum_value");

console.log(published.data.data.id);
