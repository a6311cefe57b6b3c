import { mkdirSync } from 'node:fs';
import type { ProbeKind } from '@podpath/snapshot/wire';
import { FileChannel } from '../channel/files.ts';
import { listenOnSocket } from '../channel/socket.ts';
import { readChecks } from '../checks/settings.ts';
import { Collector, type Platform } from '../collect/collector.ts';
import { linux } from '../collect/linux.ts';
import { windows } from '../collect/windows.ts';
import { startResponder } from '../probing/responder.ts';
import {
  type Environment,
  type OwnSettings,
  readCiliumSocket,
  readHostRoot,
  readNodeName,
  readNodeSettings,
} from '../settings.ts';
import { log, messageOf } from '../support/log.ts';
import { IS_WINDOWS } from '../support/platform.ts';
import { createClient, type Post } from '../uplink/client.ts';
import { firstReport, type LiveReport } from '../uplink/uplink.ts';
import { NodeReporter } from './reporter.ts';

/** By design, a Windows host reaches neither service addresses nor, over VXLAN, other nodes' pods. */
const NOT_FROM_WINDOWS: ProbeKind[] = ['host-service', 'host-pod'];

async function platformOf(env: Environment): Promise<Platform> {
  const hostRoot = readHostRoot(env);
  return IS_WINDOWS ? windows(hostRoot) : linux(hostRoot, readCiliumSocket(env));
}

export async function previewNode(env: Environment): Promise<LiveReport> {
  const node = readNodeName(env);
  const platform = await platformOf(env);
  const facts = await new Collector(platform).collect('all');
  return firstReport(facts, { kind: 'node', node, gauges: platform.gauges([]) });
}

export async function runNode(env: Environment, signal: AbortSignal): Promise<void> {
  const settings = readNodeSettings(env);
  await runNodeThrough(createClient(settings.service), settings, env, signal);
}

export async function runNodeThrough(
  post: Post,
  settings: OwnSettings,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  const checks = readChecks(env.PODPATH_CHECKS);
  const { node, runDir, probes } = settings;
  if (IS_WINDOWS) probes.skipped.push(...NOT_FROM_WINDOWS);
  const reporter = new NodeReporter(post, settings, checks, new Collector(await platformOf(env)), signal);
  const stopResponder = await startResponder({
    port: probes.hostPort,
    portSetting: 'PODPATH_HOST_PORT',
    identity: () => reporter.identity,
    onProbe: (request) => reporter.hear(request),
  });
  try {
    mkdirSync(runDir, { recursive: true });
    reporter.pod.channel = IS_WINDOWS
      ? new FileChannel(runDir, 'node', reporter.pod)
      : await listenOnSocket(runDir, reporter.pod);
  } catch (error) {
    stopResponder();
    throw new Error(`PODPATH_RUN_DIR must be a folder that can be written (${messageOf(error)})`);
  }
  log.info('the node reporter has started', { node, port: probes.hostPort });
  await reporter.run();
  reporter.pod.channel.stop();
  stopResponder();
}
