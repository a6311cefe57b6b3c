// `kubectl describe nodes`, turned into as much of the API's Node as it shows.
import { ParseError } from '../parse/errors.ts';
import type { JsonObject } from '../parse/json.ts';
import { splitAt, wordsOf } from '../parse/lines.ts';
import { labelsIn, roleLabels } from './tables.ts';

/** The trimmed lines under each unindented heading, starting with the rest of the heading's own line. */
function fieldsIn(lines: string[]): Map<string, string[]> {
  const fields = new Map<string, string[]>();
  let values: string[] = [];
  for (const [index, line] of lines.entries()) {
    if (line.startsWith('#')) continue;
    const [, heading, rest] = /^([A-Z][A-Za-z -]{0,40}):(.*)$/.exec(line) ?? [];
    if (heading) {
      if (fields.has(heading))
        throw new ParseError(`"${heading}" comes twice; a "Name:" line may be missing`, index + 1);
      values = [];
      fields.set(heading, values);
    } else if (/^\S/.test(line)) throw new ParseError('this is not what `kubectl describe` prints', index + 1);
    const value = (rest ?? line).trim();
    if (value !== '' && value !== '<none>') values.push(value);
  }
  return fields;
}

/** `key: value`, with a long value on the lines below. Old releases print `key=value`. */
function annotationsIn(lines: string[]): JsonObject {
  const annotations = new Map<string, string>();
  let key = '';
  for (const line of lines) {
    const [, name, value = ''] = /^([\w./-]+)(?:=|: |:$)(.*)$/.exec(line) ?? [];
    if (name) key = name;
    annotations.set(key, name ? value.trim() : `${annotations.get(key) ?? ''}${line}`);
  }
  return Object.fromEntries(annotations);
}

/** Undefined for the description of anything but a node. */
export function readDescription(lines: string[]): JsonObject | undefined {
  if (lines.some((line) => line.startsWith('Namespace:'))) return undefined;
  const fields = fieldsIn(lines);
  if (!['Roles', 'Addresses', 'System Info', 'Taints'].some((heading) => fields.has(heading))) return undefined;
  const all = (heading: string): string[] => fields.get(heading) ?? [];
  const pairs = (heading: string): [string, string][] => all(heading).map((line) => splitAt(line, ':') ?? [line, '']);
  const info = new Map(pairs('System Info'));
  return {
    kind: 'Node',
    metadata: {
      name: all('Name')[0],
      creationTimestamp: all('CreationTimestamp')[0],
      labels: { ...roleLabels(all('Roles')[0]), ...labelsIn(all('Labels')) },
      annotations: annotationsIn(all('Annotations')),
    },
    spec: {
      unschedulable: all('Unschedulable')[0] === 'true',
      taints: all('Taints').map((taint) => ({ key: taint.split(/[=:]/, 1)[0] })),
      podCIDRs: (all('PodCIDRs')[0] ?? all('PodCIDR')[0])?.split(','),
      providerID: all('ProviderID')[0],
    },
    status: {
      conditions: all('Conditions')
        .map(wordsOf)
        .map(([type, status]) => ({ type, status })),
      addresses: pairs('Addresses').map(([type, address]) => ({ type, address })),
      nodeInfo: {
        bootID: info.get('Boot ID'),
        operatingSystem: info.get('Operating System'),
        kubeletVersion: info.get('Kubelet Version'),
        kernelVersion: info.get('Kernel Version'),
        osImage: info.get('OS Image'),
        containerRuntimeVersion: info.get('Container Runtime Version'),
      },
    },
  };
}
