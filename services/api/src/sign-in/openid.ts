// The authorization code flow of OpenID Connect, with PKCE. openid-client checks the state, the nonce, and the ID token's
// signature, issuer, audience and expiry.
import { createFetch } from '@podpath/alerts';
import type { Person } from '@podpath/store';
import * as openid from 'openid-client';

/** For each call. A sign-in makes up to four, which together must end within a Lambda gateway's limit. */
const TIMEOUT_SECONDS = 6;
const MAX_NAME_LENGTH = 256;
const MAX_CAUSE_LENGTH = 300;

export interface Registration {
  issuer: string;
  clientId: string;
  /** Empty for a public client. */
  clientSecret: string;
  scopes: string[];
  groupsClaim: string;
  redirectUri: string;
}

/** Made afresh for each sign-in, and known only to the browser that began it. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

/** The provider could not be reached, or its answer cannot be trusted. The message holds no secret. */
export class ProviderError extends Error {}

function causeOf(error: unknown): string {
  if (error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError) {
    return `it answered ${[error.error, error.error_description].filter(Boolean).join(': ')}`;
  }
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? causeOf(error.cause) : error.message;
}

function fail(error: unknown): never {
  throw new ProviderError(causeOf(error).slice(0, MAX_CAUSE_LENGTH));
}

/** Providers disagree on how a secret is escaped in a Basic header, so the form is used wherever it is offered. */
function authenticateWith(secret: string): openid.ClientAuth {
  if (secret === '') return openid.None();
  return (server, ...request) => {
    const takesForm = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesForm ? openid.ClientSecretPost : openid.ClientSecretBasic)(secret)(server, ...request);
  };
}

/** An address that the person typed and never proved could be a colleague's, so it is not their name. */
function nameIn(claims: Record<string, unknown>): string | undefined {
  const email = String(claims.email_verified) === 'false' ? undefined : claims.email;
  return [email, claims.preferred_username, claims.name].find(
    (value): value is string => typeof value === 'string' && value.trim() !== '',
  );
}

function storable(text: string): string {
  return text.slice(0, MAX_NAME_LENGTH).replace(/[\p{Cc}\p{Cs}]/gu, '\uFFFD');
}

export class OpenIdClient {
  readonly #config: openid.Configuration;
  readonly #registration: Registration;

  private constructor(config: openid.Configuration, registration: Registration) {
    this.#config = config;
    this.#registration = registration;
  }

  static async discover(registration: Registration, allowPrivateWebhooks: boolean): Promise<OpenIdClient> {
    const { issuer, clientId, clientSecret } = registration;
    const allowsHttp = allowPrivateWebhooks && new URL(issuer).protocol === 'http:';
    const config = await openid
      .discovery(new URL(issuer), clientId, undefined, authenticateWith(clientSecret), {
        [openid.customFetch]: createFetch({ allowPrivateWebhooks, timeoutMs: TIMEOUT_SECONDS * 1000 }),
        timeout: TIMEOUT_SECONDS,
        execute: [openid.enableNonRepudiationChecks, ...(allowsHttp ? [openid.allowInsecureRequests] : [])],
      })
      .catch(fail);
    return new OpenIdClient(config, registration);
  }

  /** Where to send the browser. */
  async begin(): Promise<{ url: URL; checks: Checks }> {
    const checks = {
      state: openid.randomState(),
      nonce: openid.randomNonce(),
      verifier: openid.randomPKCECodeVerifier(),
    };
    const parameters = {
      redirect_uri: this.#registration.redirectUri,
      scope: [...new Set(['openid', ...this.#registration.scopes])].join(' '),
      state: checks.state,
      nonce: checks.nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(checks.verifier),
      code_challenge_method: 'S256',
    };
    try {
      return { url: openid.buildAuthorizationUrl(this.#config, parameters), checks };
    } catch (error) {
      return fail(error);
    }
  }

  /** `search` is the query with which the provider sent the browser back. */
  async finish(search: string, { state, nonce, verifier }: Checks): Promise<{ person: Person; groups: string[] }> {
    const { redirectUri, groupsClaim } = this.#registration;
    const expected = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
    const tokens = await openid
      .authorizationCodeGrant(this.#config, new URL(redirectUri + search), expected)
      .catch(fail);
    const idToken = tokens.claims() ?? fail('it sent no ID token');
    // Some providers keep the ID token small, and tell the rest only when asked.
    const lacksClaims = idToken[groupsClaim] === undefined || nameIn(idToken) === undefined;
    const asked =
      lacksClaims && this.#config.serverMetadata().userinfo_endpoint
        ? await openid.fetchUserInfo(this.#config, tokens.access_token, idToken.sub).catch(fail)
        : {};
    const claims: Record<string, unknown> = { ...asked, ...idToken };
    return {
      person: { subject: storable(idToken.sub), name: storable(nameIn(claims) ?? idToken.sub) },
      groups: [claims[groupsClaim]].flat().filter((group) => typeof group === 'string'),
    };
  }
}
