// What the API server records about its own calls to pods. Its messages hold URLs, ports and timings that differ with
// each attempt, and may quote a response, so only the kind of failure is kept.
import type { CallFailure, KubeApiService, WebhookFailure } from '../../wire/index.ts';
import { defined, objectOf, objectsOf, textOf } from '../json.ts';
import { optional, toPort } from '../values.ts';
import { nameOf } from './metadata.ts';

const HTTPS_PORT = 443;
/** A pod that moves, or a node that reboots, loses calls for less long than this. */
const LEAST_SPAN_MS = 120_000;
/** In that time a controller tries this often, even if each call takes the longest timeout, 30 s. */
const LEAST_FAILURES = 4;

/** The first match wins: a proxy's error may go on to quote a timeout. */
const FAILURES: [CallFailure, RegExp][] = [
  ['refused', /connection refused/i],
  ['proxy', /no agent available|proxy error from|error dialing backend/i],
  ['unreachable', /no route to host|network is unreachable|address is not allowed/i],
  ['timeout', /i\/o timeout|deadline exceeded|Client\.Timeout|handshake timeout|connection timed out/i],
];

const WEBHOOK_CALL =
  /failed calling webhook "([\w.-]{1,253})": (?:failed to call webhook: )?Post "?https:\/\/([a-z\d-]{1,63})\.([a-z\d-]{1,63})\.svc(?::(\d{1,5}))?[^\s"]{0,2000}"?:? (.{0,500})/;

function failureIn(message: string): CallFailure {
  // A server that sent a status was reached, whatever its response says.
  if (/bad status from/.test(message)) return 'other';
  return FAILURES.find(([, pattern]) => pattern.test(message))?.[0] ?? 'other';
}

/** Undefined for an API that the API server serves itself. */
export function trimApiService(raw: unknown): KubeApiService | undefined {
  const service = objectOf(objectOf(objectOf(raw).spec).service);
  if (!service.name) return undefined;
  const condition = objectsOf(objectOf(objectOf(raw).status).conditions).find(({ type }) => type === 'Available');
  const available = condition && textOf(condition.status)?.toLowerCase() === 'true';
  const wasCalled = available === false && condition?.reason === 'FailedDiscoveryCheck';
  return defined({
    name: nameOf(raw),
    namespace: textOf(service.namespace) ?? 'default',
    service: textOf(service.name) ?? '',
    port: optional(toPort, service.port) ?? HTTPS_PORT,
    available,
    failure: wasCalled ? failureIn(textOf(condition.message) ?? '') : undefined,
  });
}

/** Whether that many failed calls, with that long between the first and the last, are more than a passing fault. */
export function hasRecurred(count: number, spanMs: number): boolean {
  return count >= LEAST_FAILURES && spanMs >= LEAST_SPAN_MS;
}

function isRecurring(raw: unknown): boolean {
  const event = objectOf(raw);
  const series = objectOf(event.series);
  const timeOf = (value: unknown): number => Date.parse(textOf(value) ?? '');
  const first = timeOf(event.firstTimestamp ?? event.deprecatedFirstTimestamp ?? event.eventTime);
  const last = timeOf(series.lastObservedTime ?? event.lastTimestamp ?? event.deprecatedLastTimestamp);
  return hasRecurred(Number(textOf(series.count ?? event.count ?? event.deprecatedCount)), last - first);
}

/** Reads both the core and the `events.k8s.io` form. Undefined unless it tells of a failed call to a Service's webhook. */
export function trimWebhookEvent(raw: unknown): WebhookFailure | undefined {
  const { message, note } = objectOf(raw);
  const [, webhook, service, namespace, port, error = ''] = WEBHOOK_CALL.exec(textOf(message ?? note) ?? '') ?? [];
  if (!webhook || !service || !namespace || Number(port) > 65_535) return undefined;
  const call = { webhook, namespace, service, port: Number(port ?? HTTPS_PORT), failure: failureIn(error) };
  return isRecurring(raw) ? { ...call, persists: true } : call;
}
