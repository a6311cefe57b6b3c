// `kubectl get` tables, turned into as much of the API's objects as they show.
import { atLine, ParseError } from '../parse/errors.ts';
import type { JsonObject } from '../parse/json.ts';
import { isNetworkName } from '../parse/kubernetes/workloads.ts';
import { splitAt } from '../parse/lines.ts';

/** A cell by its column's name. Undefined if the table lacks the column, or the cell says `<none>`. */
type Row = (column: string) => string | undefined;

const NOTHING = new Set(['<none>', '<unknown>', '<pending>', '<unset>', '<nodes>']);

function listIn(cell: string | undefined): string[] {
  return cell?.split(',') ?? [];
}

export function labelsIn(pairs: string[]): JsonObject {
  return Object.fromEntries(pairs.map((pair) => splitAt(pair, '=') ?? [pair, '']));
}

export function roleLabels(roles: string | undefined): JsonObject {
  return labelsIn(listIn(roles).map((role) => `node-role.kubernetes.io/${role}`));
}

/** Without -A or a command line with -n, nothing says. */
function likelyNamespace(name: string): string {
  return isNetworkName(name) ? 'kube-system' : 'default';
}

function metadataIn(row: Row): JsonObject {
  // `kubectl get all` puts the kind before each name.
  const name = row('NAME')?.split('/').at(-1) ?? '';
  return { name, namespace: row('NAMESPACE') ?? likelyNamespace(name), labels: labelsIn(listIn(row('LABELS'))) };
}

function toNode(row: Row): JsonObject {
  const [readiness, ...others] = listIn(row('STATUS'));
  if (readiness && !/^(?:Ready|NotReady|Unknown)$/.test(readiness))
    throw new ParseError("the node's STATUS is not Ready or NotReady");
  const osImage = row('OS-IMAGE');
  const labels = row('LABELS') ? labelsIn(listIn(row('LABELS'))) : roleLabels(row('ROLES'));
  const addresses = (column: string, type: string): JsonObject[] =>
    listIn(row(column)).map((address) => ({ type, address }));
  return {
    kind: 'Node',
    metadata: { ...metadataIn(row), labels },
    spec: { unschedulable: others.includes('SchedulingDisabled') },
    status: {
      conditions: readiness ? [{ type: 'Ready', status: readiness === 'Ready' }] : [],
      addresses: [...addresses('INTERNAL-IP', 'InternalIP'), ...addresses('EXTERNAL-IP', 'ExternalIP')],
      nodeInfo: {
        operatingSystem: osImage && (osImage.startsWith('Windows') ? 'windows' : 'linux'),
        kubeletVersion: row('VERSION'),
        kernelVersion: row('KERNEL-VERSION'),
        osImage,
        containerRuntimeVersion: row('CONTAINER-RUNTIME'),
      },
    },
  };
}

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, y: 31_536_000 };

function secondsIn(age: string | undefined): number | undefined {
  const parts = [...(age ?? '').matchAll(/(\d{1,4})([smhdy])/g)];
  const seconds = parts.map(([, count, unit = '']) => Number(count) * (SECONDS[unit] ?? 0));
  return seconds.length > 0 ? seconds.reduce((sum, part) => sum + part) : undefined;
}

function toPod(row: Row): JsonObject {
  const [, ready, total] = /^(\d+)\/(\d+)$/.exec(row('READY') ?? '') ?? [];
  if (!total) throw new ParseError("the pod's READY is not of the form 1/1");
  return {
    kind: 'Pod',
    metadata: { ...metadataIn(row), deletionTimestamp: row('STATUS') === 'Terminating' },
    spec: { nodeName: row('NODE') },
    // Only a pod without an address may be stuck. Other ages would just make two captures differ.
    ageSeconds: row('IP') ? undefined : secondsIn(row('AGE')),
    status: {
      phase: row('STATUS'),
      podIP: row('IP'),
      containerStatuses: [{ ready: ready === total, restartCount: row('RESTARTS') }],
    },
  };
}

function toServicePort(cell: string): JsonObject {
  const [, port, nodePort, protocol] = /^(\d+)(?::(\d+))?\/(TCP|UDP|SCTP)$/.exec(cell) ?? [];
  if (!port) throw new ParseError("the service's PORT(S) are not of the form 53/UDP");
  return { port, nodePort, protocol };
}

function toService(row: Row): JsonObject {
  // A load balancer or an ExternalName may have a host name in this column.
  const externalIPs = listIn(row('EXTERNAL-IP')).filter(
    (address) => !/\.[a-z][a-z-]*[a-w]\.?$|^localhost$/i.test(address),
  );
  return {
    kind: 'Service',
    metadata: metadataIn(row),
    spec: {
      type: row('TYPE'),
      clusterIP: row('CLUSTER-IP'),
      externalIPs: row('TYPE') === 'ExternalName' ? [] : externalIPs,
      ports: listIn(row('PORT(S)')).map(toServicePort),
    },
  };
}

function converterFor(columns: string[]): ((row: Row) => JsonObject) | undefined {
  const has = (...names: string[]): boolean => names.every((name) => columns.includes(name));
  if (has('INTERNAL-IP') || has('STATUS', 'ROLES') || columns.join(' ') === 'NAME STATUS AGE VERSION') return toNode;
  if (has('READY', 'RESTARTS')) return toPod;
  return has('CLUSTER-IP') ? toService : undefined;
}

/** Pasting and masking both move the columns, so cells are told apart by blanks. Only OS-IMAGE has blanks within. */
function cellsIn(line: string, columns: string[]): string[] {
  const words =
    line.replace(/ \((?:\w{1,12}|<invalid>) ago\)| \((?:amd|arm)64\)/g, '').match(/<[^<>]{1,30}>(?!\S)|\S+/g) ?? [];
  const cells = [...words];
  const image = columns.indexOf('OS-IMAGE');
  const surplus = cells.length - columns.length;
  if (image >= 0 && surplus > 0) cells.splice(image, surplus + 1, cells.slice(image, image + surplus + 1).join(' '));
  if (cells.length === columns.length) return cells;
  throw new ParseError(
    `the row has ${cells.length} cells, and the header ${columns.length}; it may be cut off or wrapped`,
  );
}

/** A lost or an extra word moves the cells after it. These columns show that, where the count does not. */
const CELL_FORMS = { AGE: /^(?:\d+[smhdy]){1,3}$|^<invalid>$/, 'CONTAINER-RUNTIME': /^[\w+-]+:\/\/\S|^Unknown$/ };

function checkAlignment(row: Row): void {
  for (const [column, form] of Object.entries(CELL_FORMS)) {
    const cell = row(column);
    if (cell && !form.test(cell))
      throw new ParseError(`the row does not fit the header at ${column}; it may be cut off or wrapped`);
  }
}

/** Hands each row to `use`. A table of another kind than nodes, pods or services gives nothing. `namespace` is its command's. */
export function readTable(lines: string[], use: (object: JsonObject) => void, namespace?: string): void {
  const columns = [...(lines[0]?.match(/NOMINATED NODE|READINESS GATES|\S+/g) ?? [])];
  const convert = converterFor(columns);
  if (!convert) return;
  for (const [index, line] of lines.entries()) {
    if (index === 0 || line === '' || line.startsWith('#')) continue;
    atLine(index + 1, () => {
      const cells = cellsIn(line, columns);
      const row: Row = (column) => {
        const cell = cells[columns.indexOf(column)] ?? (column === 'NAMESPACE' ? namespace : undefined);
        return cell === undefined || NOTHING.has(cell) ? undefined : cell;
      };
      checkAlignment(row);
      use(convert(row));
    });
  }
}
