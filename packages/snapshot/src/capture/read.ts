import { join } from 'node:path';
import { LIMITS } from '../schema/limits.ts';
import type { ClusterEntries, Collected, ProbeResult } from '../wire/index.ts';
import { readClusterFolder } from './cluster-folder.ts';
import { blaming, CaptureError, type Folder, listFolder, listSubfolder, stemOf } from './files.ts';
import { type CapturedNode, readNodeFolder } from './node-folder.ts';
import { parseProbesCsv } from './probes-csv.ts';

export interface Capture {
  cluster: Collected<ClusterEntries>;
  nodes: Map<string, CapturedNode>;
  /** The facts of `cluster` that are known to list only some objects, as after `grep`. */
  partial?: string[];
}

/** Kubernetes names a node in lower case, whatever its host or a spreadsheet calls it. */
function speller(names: string[]): (name: string) => string | undefined {
  const exact = new Set(names);
  const byLowerCase = new Map(names.map((name) => [name.toLowerCase(), name]));
  return (name) => (exact.has(name) ? name : byLowerCase.get(name.toLowerCase()));
}

function clusterNodeNames({ cluster }: Capture): string[] {
  return Array.isArray(cluster.nodes) ? cluster.nodes.map((node) => node.name) : [];
}

function addProbes(capture: Capture, folders: Folder[]): void {
  const spell = speller([...capture.nodes.keys(), ...clusterNodeNames(capture)]);
  const nodeNamed = (name: string): string => spell(name) ?? name.toLowerCase();
  const probes = new Map<string, Map<string, ProbeResult>>();
  for (const folder of folders) {
    for (const fileName of folder.files.filter((name) => /^probes(?:\.[ct]sv)?$/i.test(stemOf(name)))) {
      const path = join(folder.path, fileName);
      for (const { from, probe } of blaming(path, () => parseProbesCsv(folder.read(fileName), nodeNamed))) {
        probes.set(from, (probes.get(from) ?? new Map()).set(JSON.stringify(probe), probe));
      }
    }
  }
  for (const [name, results] of probes) {
    const node = capture.nodes.get(name) ?? { facts: {} };
    node.facts.probes = [...results.values()];
    capture.nodes.set(name, node);
  }
}

/** One node's folder has been read, of this many. */
export interface ReadingStep {
  name: string;
  facts: CapturedNode['facts'];
  done: number;
  total: number;
}

/** It keeps none of the facts that it yields. What it returns has the rest: the cluster's, gauges and probes. */
type Reading = Generator<ReadingStep, Capture>;

function* readLayoutInSteps(root: Folder): Reading {
  const capture: Capture = { ...readClusterFolder(listSubfolder(root, 'cluster')), nodes: new Map() };

  const nodes = listSubfolder(root, 'nodes');
  const spell = speller(clusterNodeNames(capture));
  const folders = [root];
  for (const folderName of nodes.folders) {
    const folder = nodes.open(folderName);
    const name = spell(folderName) ?? folderName;
    if (capture.nodes.has(name)) throw new CaptureError(`${folder.path}: another folder is for the same node`);
    if (name.length > LIMITS.nameLength) throw new CaptureError(`${folder.path}: the name is too long for a node`);
    const node = readNodeFolder(folder);
    folders.push(folder);
    if (!node) continue;
    capture.nodes.set(name, { ...node, facts: {} });
    yield { name, facts: node.facts, done: folders.length - 1, total: nodes.folders.length };
  }
  addProbes(capture, folders);
  return capture;
}

function whole(reading: Reading): Capture {
  const read = new Map<string, CapturedNode['facts']>();
  for (let step = reading.next(); ; step = reading.next()) {
    if (!step.done) read.set(step.value.name, step.value.facts);
    else {
      for (const [name, node] of step.value.nodes) node.facts = { ...read.get(name), ...node.facts };
      return step.value;
    }
  }
}

/** Reads `cluster/`, `nodes/NAME/` and `probes.csv`, of which all may be missing. */
export function readLayout(root: Folder): Capture {
  return whole(readLayoutInSteps(root));
}

/** Reads a capture folder. Anything that it cannot read for certain is a `CaptureError`. */
export function readCapture(path: string): Capture {
  return whole(readCaptureInSteps(path));
}

/** As `readCapture`, for one that may not fit in memory. */
export function* readCaptureInSteps(path: string): Reading {
  const capture = yield* readLayoutInSteps(listFolder(path));
  if (capture.nodes.size === 0 && Object.keys(capture.cluster).length === 0) {
    throw new CaptureError(`${path}: there is nothing to read; a capture has cluster/, nodes/NAME/ or probes.csv`);
  }
  return capture;
}
