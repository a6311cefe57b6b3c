import type { CaptureOptions } from '@podpath/reporter';
import type { Command } from 'commander';

const EXAMPLES = `
Examples:
  sudo podpath capture ./incident --node worker-1    on each node, as root
  podpath capture ./incident --no-node               wherever kubectl works
  podpath diagnose ./incident`;

async function runCapture(directory: string, options: CaptureOptions & { kubeconfig?: string }): Promise<void> {
  // The Kubernetes client looks for it there.
  if (options.kubeconfig) process.env.KUBECONFIG = options.kubeconfig;
  const { capture } = await import('@podpath/reporter');
  const { written, skipped } = await capture(directory, options, process.env);
  for (const { path, reason } of skipped) console.error(`Not collected: ${path}: ${reason}`);
  if (written.length === 0) throw new Error('nothing could be captured');
  console.log(`Wrote ${written.length} ${written.length === 1 ? 'file' : 'files'} to ${directory}.`);
}

export function registerCapture(program: Command): void {
  program
    .command('capture')
    .description("write this node's and, given a kubeconfig, the cluster's part of a capture; it holds no secrets")
    .argument('<dir>', 'the folder to write to; several nodes may share one')
    .option('--node <name>', "this node's name in Kubernetes (default: NODE_NAME, or the host's name)")
    .option('--no-node', 'leave this machine out')
    .option('--kubeconfig <file>', 'default: KUBECONFIG, or ~/.kube/config')
    .option('--no-cluster', 'leave the Kubernetes API out')
    .addHelpText('after', EXAMPLES)
    .action(runCapture);
}
