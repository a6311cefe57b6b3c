// Stands in for flanneld in its own pod, with its flags, files and service account. Like the real one, it reads its
// settings only when it starts, and writes a peer's entries only then and when that peer's lease changes.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  annotationsOf,
  leasesIn,
  peerEntries,
  settingsFromFlags,
  setUpNode,
  withAnnotations,
} from '../cni/flannel-agent.ts';
import type { Lease } from '../cni/flannel-backends.ts';
import type { Shell } from '../sandbox/namespace.ts';
import { batch } from '../sandbox/shell.ts';

const ACCOUNT = '/run/secrets/kubernetes.io/serviceaccount';
const WATCH_SECONDS = 10;
const { NODE_NAME = '', KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;

interface KubeNode {
  metadata: { name: string; annotations?: Record<string, string> };
  spec: { podCIDRs?: string[] };
}

const host: Shell = {
  name: NODE_NAME,
  attempt: ([file = '', ...args]) =>
    new Promise((resolve) => {
      execFile(file, args, (error, stdout, stderr) => resolve({ code: error ? 1 : 0, stdout, stderr }));
    }),
  async run(command) {
    const { code, stdout, stderr } = await host.attempt(command);
    if (code !== 0) throw new Error(`${command.join(' ')} failed: ${stderr}`);
    return stdout;
  },
  sh: (...lines) => host.run(['bash', '-ec', lines.join('\n')]),
  ip: (...commands) => host.sh(batch('ip', commands)),
  start: (name) => Promise.reject(new Error(`This stand-in has no program to run for ${name}`)),
};

async function callNodesApi(path: string, patch?: object): Promise<IncomingMessage> {
  const call = request({
    host: KUBERNETES_SERVICE_HOST,
    port: KUBERNETES_SERVICE_PORT,
    path: `/api/v1/nodes${path}`,
    method: patch ? 'PATCH' : 'GET',
    // A connection that was made while kube-proxy was starting can hang for minutes.
    signal: AbortSignal.timeout((WATCH_SECONDS + 5) * 1000),
    ca: readFileSync(`${ACCOUNT}/ca.crt`),
    headers: {
      authorization: `Bearer ${readFileSync(`${ACCOUNT}/token`)}`,
      'content-type': 'application/strategic-merge-patch+json',
    },
  });
  const [response] = await once(call.end(patch && JSON.stringify(patch)), 'response');
  // From here on, whoever reads the response sees the error.
  call.on('error', () => {});
  if (response.statusCode !== 200) throw new Error(`${path} answered ${JSON.stringify(await json(response))}`);
  return response;
}

/** The `kubernetes` Service leads nowhere until kube-proxy has started. Such a connection hangs, so each try is short. */
async function readOwnNode(): Promise<KubeNode> {
  for (;;) {
    const response = await Promise.race([callNodesApi(`/${NODE_NAME}`).catch(console.error), sleep(3000)]);
    if (response) return (await json(response)) as KubeNode;
    await sleep(500);
  }
}

function leasesOf({ metadata, spec }: KubeNode): Lease[] {
  return leasesIn(metadata.annotations ?? {}, spec.podCIDRs ?? []);
}

async function start(): Promise<Lease[]> {
  const { Network, IPv6Network, Backend } = JSON.parse(readFileSync('/etc/kube-flannel/net-conf.json', 'utf8'));
  const own = await readOwnNode();
  const settings = withAnnotations(settingsFromFlags(Backend, process.argv, process.env), own.metadata.annotations);
  const iface = settings.iface ?? JSON.parse(await host.run(['ip', '-json', 'route', 'show', 'default']))[0].dev;
  const node = { name: NODE_NAME, podCidrs: own.spec.podCIDRs ?? [], host };
  const networks = IPv6Network ? [Network, IPv6Network] : [Network];
  const leases = await setUpNode(node, { ...settings, iface }, networks, leasesOf(own));
  const conditions = [{ type: 'NetworkUnavailable', status: 'False', reason: 'FlannelIsUp' }];
  const patch = { metadata: { annotations: annotationsOf(leases) }, status: { conditions } };
  (await callNodesApi(`/${NODE_NAME}/status`, patch)).resume();
  return leases;
}

async function followPeers(own: Lease[], known: Map<string, Lease[]>): Promise<void> {
  for await (const line of createInterface(await callNodesApi(`?watch=true&timeoutSeconds=${WATCH_SECONDS}`))) {
    const { type, object } = JSON.parse(line);
    const { name } = object.metadata;
    if (type === 'ERROR' || name === NODE_NAME) continue;
    const theirs = leasesOf(object);
    if (type === 'DELETED') {
      known.delete(name);
      await host.sh(...peerEntries('delete', own, theirs));
    } else if (!isDeepStrictEqual(known.get(name), theirs)) {
      await host.sh(...peerEntries('replace', own, theirs));
      known.set(name, theirs);
    }
  }
}

async function main(): Promise<void> {
  const own = await start();
  const known = new Map<string, Lease[]>();
  for (;;) {
    await followPeers(own, known).catch(async (error) => {
      console.error(error);
      await sleep(1000);
    });
  }
}

// The first process of a container ignores a signal for which it has no handler.
process.on('SIGTERM', () => process.exit(0));
void main();
