import { CHECK_TYPES } from '@podpath/snapshot/wire';
import { endpointOf, parseEndpoint } from '../support/addresses.ts';
import type { Check } from './check.ts';

const MAX_CHECKS = 20;
const FIELDS = ['name', ...CHECK_TYPES, 'statuses', 'insecure'];

/** Never quotes a value, since a URL may hold a secret. */
function invalid(problem: string): never {
  throw new Error(`PODPATH_CHECKS must be a JSON list of checks, but ${problem}`);
}

function isStatusList(value: unknown): value is number[] {
  return (
    Array.isArray(value) && value.length > 0 && value.every((one) => Number.isInteger(one) && one >= 100 && one < 600)
  );
}

function readHttp(name: string, text: string, { statuses, insecure }: Record<string, unknown>): Check {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text) || text.length > 2000)
    invalid(`"${name}" has no http:// or https:// URL`);
  if (statuses !== undefined && !isStatusList(statuses))
    invalid(`the statuses of "${name}" are not a list such as [200, 401]`);
  const url = new URL(text);
  try {
    decodeURIComponent(url.username + url.password);
  } catch {
    invalid(`the credentials of "${name}" have a % that is not written as %25`);
  }
  return { name, type: 'http', host: endpointOf(url).host, url: url.href, statuses, insecure: insecure === true };
}

function readCheck(item: unknown, index: number): Check {
  const fields: Record<string, unknown> = typeof item === 'object' ? { ...item } : {};
  const { name } = fields;
  if (typeof name !== 'string' || !/^\w[\w.-]{0,62}$/.test(name)) {
    invalid(`check ${index + 1} has no name of up to 63 letters, digits, dots and dashes`);
  }
  const unknown = Object.keys(fields).find((field) => !FIELDS.includes(field));
  if (unknown) invalid(`"${name}" has the unknown field "${unknown}"`);
  const [type, another] = CHECK_TYPES.filter((one) => one in fields);
  const text = type && fields[type];
  if (another || typeof text !== 'string') invalid(`"${name}" needs exactly one of tcp, dns and http`);
  if (type === 'http') return readHttp(name, text, fields);
  if (type === 'tcp')
    return { name, type, ...(parseEndpoint(text) ?? invalid(`"${name}" is not HOST:PORT, or [IPV6]:PORT`)) };
  if (text.length > 253 || !/^([\w-]{1,63}\.)*[\w-]{1,63}\.?$/.test(text)) invalid(`"${name}" is not a DNS name`);
  return { name, type: 'dns', host: text };
}

/** The chart's `probes.checks`. */
export function readChecks(json: string | undefined): Check[] {
  let list: unknown;
  try {
    list = JSON.parse(json?.trim() || '[]');
  } catch {
    invalid('it is not JSON');
  }
  if (!Array.isArray(list)) invalid('it is not a list');
  if (list.length > MAX_CHECKS) invalid(`it has more than ${MAX_CHECKS}`);
  const checks = list.map(readCheck);
  const twice = checks.find(({ name }, index) => checks.findIndex((other) => other.name === name) < index);
  return twice ? invalid(`two are named "${twice.name}"`) : checks;
}
