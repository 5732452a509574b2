// A real OpenID Connect provider on loopback. It prints its issuer, then reads the board's address from a line of
// standard input, and stops when that closes. A login such as "oncall+sre" is the account oncall, in the group sre.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);

const input = createInterface({ input: process.stdin }).on("close", () => process.exit());
const [board] = await once(input, "line");
const groups = new Map();

const provider = new Provider(issuer, {
  clients: [{ client_id: "drillboard", client_secret: "example-secret", redirect_uris: [`${board}/sign-in/callback`] }],
  pkce: { required: () => true },
  claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, preferred_username: sub, groups: groups.get(sub) }) }),
});

async function logIn(request, response, login) {
  const [accountId, ...ofAccount] = login.split("+");
  groups.set(accountId, ofAccount);
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  const address = new URL(request.url, issuer);
  const login = address.searchParams.get("login");
  if (!address.pathname.startsWith("/interaction/")) return serve(request, response);
  return login ? logIn(request, response, login) : response.end("Add ?login=ACCOUNT");
});
console.log("ready");
