import { join } from 'node:path';
import { IncompleteError, lineOf, ParseError } from '../parse/errors.ts';
import {
  defined,
  isObject,
  type JsonObject,
  objectOf,
  parseJson,
  textOf,
  textsOf,
  unlessEmpty,
} from '../parse/json.ts';
import { isBalancerResource, trimBalancerResource } from '../parse/kubernetes/balancers.ts';
import { isCniKind, trimCniResource } from '../parse/kubernetes/cni-resources.ts';
import { trimConfigMap } from '../parse/kubernetes/config-maps.ts';
import { trimApiService, trimWebhookEvent } from '../parse/kubernetes/control-plane.ts';
import { metadataOf } from '../parse/kubernetes/metadata.ts';
import { trimNode } from '../parse/kubernetes/node.ts';
import { trimEndpointSlice, trimService } from '../parse/kubernetes/services.ts';
import { trimDaemonSet, trimPod, trimSandboxEvent } from '../parse/kubernetes/workloads.ts';
import { containsMask, maskedError, toCidr } from '../parse/values.ts';
import { LIMITS } from '../schema/limits.ts';
import type { ClusterEntries, ClusterInfo, CniResource, Collected } from '../wire/index.ts';
import { readDescription } from './description.ts';
import { readDocument } from './documents.ts';
import { blaming, CaptureError, checkEntries, type Folder } from './files.ts';
import { addEntries, type Gathered, markUnknown, noteExtent, partialFacts, toCollected } from './merge.ts';
import { outputOf } from './pasted.ts';
import { listsPolicies, policyTrimmerOf, type Trimmer, withoutRepeats } from './policy-objects.ts';
import { type Section, splitSections } from './sections.ts';
import { readTable } from './tables.ts';

export const UNRELATED = /^(?:readme|notes?|expected)\b|\.(?:md|png|jpe?g|pdf|sh|zip|gz|tgz)$/i;

/** Where files disagree, the later format here wins: a table shows the least. */
const FORMATS: Section['format'][] = ['table', 'description', 'yaml', 'json'];

function trimNamespace(namespace: JsonObject): ClusterInfo | undefined {
  const { name, uid } = metadataOf(namespace);
  return name === 'kube-system' && uid ? { uid: textOf(uid) } : undefined;
}

function trimServiceCidr(range: JsonObject): ClusterInfo | undefined {
  if (metadataOf(range).name !== 'kubernetes') return undefined;
  return { serviceCidrs: textsOf(objectOf(range.spec).cidrs).map(toCidr) };
}

function trimUnmaskedResource(object: JsonObject): CniResource {
  const resource = trimCniResource(object);
  if (containsMask(JSON.stringify(resource))) throw maskedError();
  return resource;
}

const TRIMMERS = new Map<string, Trimmer>([
  ['Node', ['nodes', trimNode]],
  ['Pod', ['pods', trimPod]],
  ['DaemonSet', ['daemonSets', trimDaemonSet]],
  ['Service', ['services', trimService]],
  ['EndpointSlice', ['endpointSlices', trimEndpointSlice]],
  ['ConfigMap', ['configMaps', trimConfigMap]],
  ['Event', ['sandboxEvents', trimSandboxEvent]],
  ['APIService', ['apiServices', trimApiService]],
  ['Namespace', ['info', trimNamespace]],
  ['ServiceCIDR', ['info', trimServiceCidr]],
]);

const BALANCER_TRIMMER: Trimmer = ['balancerResources', trimBalancerResource];

function trimmerOf(kind: string): Trimmer | undefined {
  return isCniKind(kind) ? ['cniResources', trimUnmaskedResource] : TRIMMERS.get(kind);
}

/** Kinds that podpath has no use for are passed over, which a mistyped `Node` must not be. */
function refuseMisspelling(kind: string): void {
  const letters = kind
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
  const meant = [...TRIMMERS.keys()].find((known) => known.toLowerCase() === letters);
  if (meant) throw new ParseError(`the kind must be spelled ${meant}`);
}

/** Calico and Knative have kinds of their own called Node and Service. */
function isCustomResource(object: JsonObject): boolean {
  const [group = ''] = textOf(object.apiVersion)?.split('/') ?? [];
  return group.includes('.') && !group.endsWith('.k8s.io');
}

function gatherObject(gathered: Gathered, fileName: string, object: JsonObject): void {
  const kind = textOf(object.kind) ?? '';
  const forPolicies = policyTrimmerOf(object);
  if (forPolicies) gatherEntry(gathered, fileName, object, forPolicies);
  const trimmer = isBalancerResource(object) ? BALANCER_TRIMMER : trimmerOf(kind);
  if (!trimmer) refuseMisspelling(kind);
  if (!trimmer || (TRIMMERS.has(kind) && isCustomResource(object))) return;
  gatherEntry(gathered, fileName, object, trimmer);
  if (kind === 'Event') gatherEntry(gathered, fileName, object, ['webhookFailures', trimWebhookEvent]);
}

function gatherEntry(gathered: Gathered, fileName: string, object: JsonObject, [fact, trim]: Trimmer): void {
  try {
    const entries = [trim(object)].filter((entry) => entry !== undefined);
    checkEntries(fact, entries);
    if (entries.length > 0 || fact !== 'info') addEntries(gathered, fact, entries);
  } catch (error) {
    if (error instanceof IncompleteError) {
      markUnknown(gathered, fact, `cluster/${fileName}: ${error.message}`);
      return;
    }
    const name = textOf(metadataOf(object).name)?.slice(0, LIMITS.nameLength);
    if (error instanceof ParseError && name) error.message = `${textOf(object.kind)} ${name}: ${error.message}`;
    throw error;
  }
}

/** Adds to `facts` the name of each fact that the section gives. */
function gatherSection(gathered: Gathered, fileName: string, section: Section, facts: Set<string>): void {
  const { format, lines, firstLine, namespace } = section;
  const use = (object: JsonObject): void => {
    gatherObject(gathered, fileName, object);
    const own = isBalancerResource(object) ? BALANCER_TRIMMER : trimmerOf(textOf(object.kind) ?? '');
    // A pod also gives a workload, which is not worth a mention of its own.
    const trimmer = (object.kind === 'Namespace' ? undefined : own) ?? policyTrimmerOf(object);

    if (trimmer && gathered.has(trimmer[0])) facts.add(trimmer[0]);
  };
  try {
    if (format === 'table') readTable(lines, use, namespace);
    else if (format === 'description') use(readDescription(lines) ?? {});
    else if (format !== 'failure') {
      const { listedKind = '', objects } = readDocument(lines.join('\n'), format);
      const [fact] = trimmerOf(listedKind) ?? [];
      const listed = listsPolicies(fileName, listedKind) ? 'policies' : fact;
      if (listed && listed !== 'info' && objects.length === 0) {
        addEntries(gathered, listed, []);
        facts.add(listed);
      }
      objects.forEach(use);
    }
  } catch (error) {
    if (error instanceof ParseError) error.line = firstLine + (lineOf(error, lines) ?? 1) - 1;
    throw error;
  }
}

/** What `podpath capture` writes: lists of trimmed entries, or the reason for having none, by fact name. */
export function gatherFacts(gathered: Gathered, text: string): void {
  const facts = parseJson(text);
  if (!isObject(facts)) throw new ParseError('it must be an object of facts by name');
  for (const [fact, value] of Object.entries(facts)) {
    const reason = textOf(objectOf(value).notCollected)?.slice(0, LIMITS.reasonLength);
    if (!/^[a-z][A-Za-z0-9]{0,63}$/.test(fact) || (!Array.isArray(value) && reason === undefined)) {
      throw new ParseError('each fact must have a name in camelCase, and be a list or {"notCollected": reason}');
    }
    if (Array.isArray(value)) {
      checkEntries(fact, value);
      addEntries(gathered, fact, value);
    } else if (reason !== undefined && !gathered.has(fact)) markUnknown(gathered, fact, reason);
  }
}

/** With one of these, a damaged file ends nothing: it gives what stands before the damage, as a partial list. */
export interface ClusterListener {
  onFact(fileName: string, fact: string): void;
  onDamage(fileName: string, error: CaptureError): void;
}

export function readClusterFolder(
  folder: Folder,
  listener?: ClusterListener,
): { cluster: Collected<ClusterEntries>; partial?: string[] } {
  const attempt = <Result>(fileName: string, read: () => Result): Result | undefined => {
    try {
      return blaming(join(folder.path, fileName), read);
    } catch (error) {
      if (!listener || !(error instanceof CaptureError)) throw error;
      listener.onDamage(fileName, error);
      return undefined;
    }
  };
  const sections: { fileName: string; section: Section }[] = [];
  for (const fileName of folder.files.filter((name) => name !== 'facts.json' && !UNRELATED.test(name))) {
    const found = attempt(fileName, () => splitSections(folder.read(fileName))) ?? [];
    for (const section of found) sections.push({ fileName, section });
  }
  sections.sort((a, b) => FORMATS.indexOf(a.section.format) - FORMATS.indexOf(b.section.format));

  const gathered: Gathered = new Map();
  for (const { fileName, section } of sections) {
    const facts = new Set<string>();
    const isDamaged = !attempt(fileName, () => {
      gatherSection(gathered, fileName, section, facts);
      return true;
    });
    for (const fact of facts) {
      noteExtent(gathered, fact, section.isPartial || isDamaged);
      listener?.onFact(fileName, fact);
    }
  }
  if (folder.files.includes('facts.json')) {
    const path = join(folder.path, 'facts.json');
    blaming(path, () => gatherFacts(gathered, outputOf(folder.read('facts.json'))));
  }
  const cluster = withoutRepeats(toCollected(gathered));
  return defined({ cluster, partial: unlessEmpty(partialFacts(gathered)) });
}
