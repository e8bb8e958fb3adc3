// Reads deliveries as JSON on standard input. For each, prints a JSON line that says which libraries accept it.
// test/manual checks that the manual and the panel show these calls.
import { text } from "node:stream/consumers";
import * as standardwebhooks from "standardwebhooks";
import Stripe from "stripe";
import * as svix from "svix";

/** @typedef {{body: string, headers: Record<string, string>, signature: string, secret: string}} Delivery */

/** @param {typeof svix | typeof standardwebhooks} library @param {Delivery} delivery */
function verifyStandardSignature({ Webhook }, { body, headers, secret }) {
  return new Webhook(secret).verify(body, headers);
}

/** @type {Record<string, (delivery: Delivery) => unknown>} */
const libraries = {
  "npm stripe": ({ body, signature, secret }) => Stripe.webhooks.constructEvent(body, signature, secret),
  "npm svix": (delivery) => verifyStandardSignature(svix, delivery),
  "npm standardwebhooks": (delivery) => verifyStandardSignature(standardwebhooks, delivery),
};

/** @param {() => unknown} verify */
function getResult(verify) {
  try {
    verify();
    return "accepted";
  } catch (error) {
    return /No (signatures found matching|matching signature)/.test(String(error)) ? "rejected" : String(error);
  }
}

/** @type {Delivery[]} */
const deliveries = JSON.parse(await text(process.stdin));
for (const delivery of deliveries) {
  const results = Object.entries(libraries).map(([name, verify]) => [name, getResult(() => verify(delivery))]);
  console.log(JSON.stringify(Object.fromEntries(results)));
}
