import { unescape as percentDecode } from 'node:querystring';
import type { Destination } from './destination.ts';
import { clip } from './wording.ts';

/** Shorter pieces of a URL are words such as `api`, and hiding those would only garble the error. */
const MIN_SECRET_LENGTH = 6;

function secretsInUrl(address: string): string[] {
  const { username, password, pathname, search } = new URL(address);
  const basicAuth = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  const pieces = [username, basicAuth, ...`${pathname}${search}`.split(/[/?&=]/)];
  const secrets = [password, ...pieces.filter((piece) => piece.length >= MIN_SECRET_LENGTH)];
  return [...secrets, ...secrets.map((secret) => percentDecode(secret))];
}

function secretsOf(destination: Destination): string[] {
  const secrets = [
    ...('url' in destination && destination.url ? secretsInUrl(destination.url) : []),
    'token' in destination && destination.token,
    'routingKey' in destination && destination.routingKey,
    ...(destination.kind === 'webhook' ? [destination.secret, destination.previous?.secret] : []),
  ];
  return secrets.filter((secret): secret is string => Boolean(secret)).sort((a, b) => b.length - a.length);
}

/** Makes an error fit to store and to log. Receivers often echo the request, secrets and all. */
export function redact(error: string, destination: Destination): string {
  const hidden = secretsOf(destination).reduce((text, secret) => text.replaceAll(secret, '…'), error);
  return clip(hidden.replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ').trim(), 300);
}
