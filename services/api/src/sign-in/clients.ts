import { serviceUrl } from '@podpath/runtime';
import type { Provider } from '@podpath/store';
import { LRUCache } from 'lru-cache';
import type { Services } from '../services.ts';
import type { OpenIdClient } from './openid.ts';

const DISCOVERY_TTL_MS = 5 * 60_000;

/**
 * Each organisation has its own. With a shared one, an organisation's provider could pass a visitor on to another's,
 * and be handed the code that came back (the mix-up attack of RFC 9700).
 */
export function redirectUriOf({ settings }: Services, orgId: string): string {
  return `${serviceUrl(settings)}/auth/callback/${orgId}`;
}

/** Asks the provider for its settings. The library is loaded only now, to keep it out of a cold start. */
export async function discover(services: Services, provider: Omit<Provider, 'id'>): Promise<OpenIdClient> {
  const { OpenIdClient } = await import('./openid.ts');
  const { orgId, sealed } = provider;
  const clientSecret = services.secrets.open(sealed, orgId);
  const registration = { ...provider, clientSecret, redirectUri: redirectUriOf(services, orgId) };
  return OpenIdClient.discover(registration, services.settings.allowPrivateWebhooks);
}

/** A changed provider has a new id, so nothing here outlives a change. */
export function rememberingDiscovery(services: Services): (provider: Provider) => Promise<OpenIdClient> {
  const clients = new LRUCache<string, OpenIdClient>({ max: 1000, ttl: DISCOVERY_TTL_MS });
  return async (provider) => {
    const known = clients.get(provider.id);
    if (known) return known;
    const client = await discover(services, provider);
    clients.set(provider.id, client);
    return client;
  };
}
