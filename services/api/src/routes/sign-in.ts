// How an admin sets up sign-in, and sees and ends people's sessions.
import {
  deleteProvider,
  endSession,
  findProvider,
  listSessions,
  type Provider,
  putProvider,
  ROLES,
  type Session,
} from '@podpath/store';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import { idParams, labels, someLabels, timestamp, toTimestamp } from '../schemas/common.ts';
import { listOf, pageQuery, toList } from '../schemas/paging.ts';
import type { Services } from '../services.ts';
import { discover, redirectUriOf } from '../sign-in/clients.ts';
import { blamingProvider } from '../sign-in/failures.ts';

const HOUR = 3600;

const groupGrant = z.strictObject({
  group: z.string().min(1).max(256),
  role: z.enum(ROLES),
  clusterLabels: someLabels.optional().describe('Its members see only the clusters that have all of these labels.'),
});

const providerInput = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z\d][a-z\d.-]{0,63}$/, 'Expected up to 64 small letters, digits, dots and dashes')
    .optional()
    .describe("What people type to choose this organisation. By default the organisation's id."),
  issuer: z
    .url({ protocol: /^https?$/, error: 'Expected an https:// URL' })
    .max(2048)
    .refine(
      (url) => !/[@?#]|\/\.well-known\//.test(url),
      'Expected the bare issuer, without /.well-known/, a query or a user',
    ),
  clientId: z.string().trim().min(1).max(256),
  clientSecret: z
    .string()
    .trim()
    .max(4096)
    .optional()
    .describe('If left out, the stored one stays while the issuer and the client do. Empty for a public client.'),
  scopes: z
    .array(z.string().regex(/^[\x21-\x7e]{1,256}$/, 'Expected a scope'))
    .max(20)
    .default(['openid', 'email', 'profile', 'groups']),
  groupsClaim: z.string().min(1).max(256).default('groups'),
  groups: z
    .array(groupGrant)
    .min(1)
    .max(200)
    .describe('A person gets the first of these that names a group of theirs.'),
  sessionSeconds: z
    .int()
    .min(1)
    .max(30 * 24 * HOUR)
    .default(12 * HOUR),
});

export const signInSchema = z
  .object({
    redirectUri: z.string().describe('Register this with the provider.'),
    provider: providerInput.omit({ clientSecret: true }).required().nullable(),
  })
  .meta({ id: 'SignIn' });

function presentSignIn(services: Services, orgId: string, provider?: Provider): z.infer<typeof signInSchema> {
  const redirectUri = redirectUriOf(services, orgId);
  if (!provider) return { redirectUri, provider: null };
  const { name, issuer, clientId, scopes, groupsClaim, groups, sessionSeconds } = provider;
  return { redirectUri, provider: { name, issuer, clientId, scopes, groupsClaim, groups, sessionSeconds } };
}

export const sessionSchema = z
  .object({
    id: z.uuid(),
    subject: z.string().describe("The provider's id of the person."),
    name: z.string(),
    role: z.enum(ROLES),
    clusterLabels: labels.nullable(),
    client: z.enum(['browser', 'cli']),
    createdAt: timestamp,
    expiresAt: timestamp,
    lastUsedAt: timestamp.nullable().describe('To the minute.'),
  })
  .meta({ id: 'Session' });

export function presentSession(session: Session): z.infer<typeof sessionSchema> {
  const { id, subject, name, role, clusterLabels, client } = session;
  return {
    id,
    subject,
    name,
    role,
    clusterLabels,
    client,
    createdAt: toTimestamp(session.createdAt),
    expiresAt: toTimestamp(session.expiresAt),
    lastUsedAt: toTimestamp(session.lastUsedAt),
  };
}

/** A stored secret is never sent to another issuer. One that is given again keeps its seal, so that nothing changes. */
function sealedSecret(
  { secrets }: Services,
  orgId: string,
  input: z.infer<typeof providerInput>,
  old?: Provider,
): string {
  const { issuer, clientId, clientSecret } = input;
  const kept = old?.issuer === issuer && old.clientId === clientId ? old.sealed : undefined;
  if (kept && clientSecret === undefined) return kept;
  if (kept && secrets.isCurrent(kept) && secrets.open(kept, orgId) === clientSecret) return kept;
  return secrets.seal(clientSecret ?? '', orgId);
}

const get = defineRoute({
  id: 'getSignIn',
  method: 'get',
  path: '/v1/sign-in',
  summary: "Show the organisation's OpenID provider, and the redirect URI to register with it",
  permission: 'administer',
  response: signInSchema,
  handle: async ({ ctx, services }) => presentSignIn(services, ctx.orgId, await findProvider(ctx)),
});

const put = defineRoute({
  id: 'putSignIn',
  method: 'put',
  path: '/v1/sign-in',
  summary: "Set the organisation's OpenID provider, and its groups' roles",
  description: 'The provider must answer. Any change ends every session; applying the same body again changes nothing.',
  permission: 'administer',
  body: providerInput,
  response: signInSchema,
  problems: ['name-taken', 'encryption-key-missing'],
  async handle({ ctx, services, access, body }) {
    const { orgId } = ctx;
    const old = await findProvider(ctx);
    const { clientSecret: _, name = old?.name ?? orgId, ...fields } = body;
    if (name !== orgId && z.guid().safeParse(name).success) {
      throw new Problem('invalid-request', "body.name: A name may not look like another organisation's id");
    }
    const spec = { ...fields, name, sealed: sealedSecret(services, orgId, body, old) };
    await blamingProvider('invalid-request', async () => (await discover(services, { ...spec, orgId })).begin());
    const provider = await putProvider(ctx, spec);
    access.forgetAll();
    return presentSignIn(services, orgId, provider);
  },
});

const remove = defineRoute({
  id: 'deleteSignIn',
  method: 'delete',
  path: '/v1/sign-in',
  summary: 'Turn sign-in off, and end every session',
  permission: 'administer',
  problems: ['not-found'],
  async handle({ ctx, access }) {
    await deleteProvider(ctx);
    access.forgetAll();
  },
});

const list = defineRoute({
  id: 'listSessions',
  method: 'get',
  path: '/v1/sessions',
  summary: 'List who is signed in, newest first',
  permission: 'administer',
  query: pageQuery,
  response: listOf(sessionSchema),
  handle: async ({ ctx, query }) => toList(await listSessions(ctx, query), presentSession),
});

const end = defineRoute({
  id: 'endSession',
  method: 'delete',
  path: '/v1/sessions/{id}',
  summary: "End a person's session",
  permission: 'administer',
  params: idParams,
  async handle({ ctx, params, access }) {
    await endSession(ctx, params.id);
    access.forgetAll();
  },
});

export const signInRoutes = [get, put, remove, list, end];
