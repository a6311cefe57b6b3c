// Why a pod's container does not run, in a form that holds no secret and stays the same from one restart to the next.
import type { PodFailure } from '../../wire/index.ts';
import { defined, type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';

/** The kubelet keeps no more of a termination message. */
const READ_LENGTH = 4096;
const MESSAGE_LENGTH = 300;
const HIDDEN = '[hidden]';

const ERROR_LINE = /fatal|panic|error|fail|cannot|unable|^[EF]\d{4} /i;
/** A container that waits for these reasons has nothing of its own to say. */
const MERELY_WAITING = /^(CrashLoopBackOff|PodInitializing|ContainerCreating)$/;

/** Timestamps, process ids, source ports and container ids differ at every restart. */
const CHANGING = [
  /^[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] /,
  /(?:\b(?:time|ts)="?)?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-]\d\d:?\d\d)?"?/g,
  /\[\d+\]/g,
  /:\d+(?=->)/g,
  /\b[\da-f]{64}\b/g,
];

const SECRETS: [RegExp, string][] = [
  // A program may quote its whole configuration.
  [/\{.*/, '{…}'],
  [/:\/\/[^\s/]{1,200}@/g, '://'],
  [/\?[^\s"]+/g, ''],
  [/\b(bearer|basic) +\S+/gi, `$1 ${HIDDEN}`],
  [
    /((?:token|passw(?:or)?d|secret|key|credential|psk)s?\\?["']? ?[=:] ?|--[\w-]{0,40}(?:token|password|secret|key) +)(?:\\?"[^"]*"?|'[^']*'?|\S+)/gi,
    `$1${HIDDEN}`,
  ],
  // JSON web tokens, AWS key ids, bootstrap tokens, and any long run of letters with digits among them.
  [/\beyJ[\w.-]+|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\b[a-z\d]{6}\.[a-z\d]{16}\b/g, HIDDEN],
  [/(?=[a-z+_]{0,80}\d)[\w+]{24,}[\w+/]*=*|[\w+/]{43}=/gi, HIDDEN],
];

/** A message may be the tail of a log. Its last line that speaks of an error is the one that ended the program. */
function trimMessage(raw: unknown): string | undefined {
  const lines = (textOf(raw) ?? '')
    .slice(-READ_LENGTH)
    .replace(/-----BEGIN.*?(?:-----END[^\n]*|$)/gs, HIDDEN)
    .split('\n')
    .filter((line) => line.trim() !== '');
  const line = lines.findLast((candidate) => ERROR_LINE.test(candidate)) ?? lines.at(-1) ?? '';
  const steady = CHANGING.reduce((text, pattern) => text.replace(pattern, ''), line.replace(/\p{Cc}/gu, ' '));
  const safe = SECRETS.reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), steady);
  return [...safe.replace(/\s+/g, ' ').trim()].slice(0, MESSAGE_LENGTH).join('') || undefined;
}

function failureOf(container: JsonObject, init: true | undefined): PodFailure[] {
  const state = objectOf(container.state);
  if (container.ready === true || (init && objectOf(state.terminated).exitCode === 0)) return [];
  const waiting = objectOf(state.waiting);
  const cannotStart = state.waiting && !MERELY_WAITING.test(textOf(waiting.reason) ?? 'ContainerCreating');
  // A crash loop passes through running, terminated and waiting. The last exit is the same in all three.
  const { reason, exitCode, message } = cannotStart
    ? waiting
    : objectOf(state.terminated ?? objectOf(container.lastState).terminated);
  if (reason === undefined && exitCode === undefined) return [];
  return [
    defined({
      container: textOf(container.name) ?? '',
      init,
      reason: textOf(reason)?.replace('ErrImagePull', 'ImagePullBackOff'),
      exitCode: Number.isSafeInteger(exitCode) ? Number(exitCode) : undefined,
      message: trimMessage(message),
    }),
  ];
}

/** The first container that fails, since init containers hold up the rest. */
export function podFailureOf(status: JsonObject): PodFailure | undefined {
  return [
    ...objectsOf(status.initContainerStatuses).flatMap((container) => failureOf(container, true)),
    ...objectsOf(status.containerStatuses).flatMap((container) => failureOf(container, undefined)),
  ][0];
}
