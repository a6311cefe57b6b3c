import type { Command } from 'commander';
import release from '../check/release.json' with { type: 'json' };
import type { Options } from '../check/terminal.ts';
import { collect, jsonOption } from '../options.ts';

const HELP = `
Needs only a kubeconfig. It says what it will create and asks first, and removes it all at the end, also after Ctrl-C.

Exit code: 0 healthy, 1 degraded or broken, 2 unknown, or an error.

Examples:
  podpath check --image registry.example.com/podpath-reporter:0.1.0
  kubectl podpath check --context prod --egress example.com:443 --save ./incident`;

async function run({ kubeconfig, ...options }: Options & { kubeconfig?: string }): Promise<void> {
  if (!options.image) {
    throw new Error("--image is needed: build and push the reporter's image, as docs/connecting.md shows");
  }
  // The Kubernetes client looks for it there.
  if (kubeconfig) process.env.KUBECONFIG = kubeconfig;
  await (await import('../check/terminal.ts')).check(options);
}

export function registerCheck(program: Command): void {
  program
    .command('check')
    .description('probe the cluster of the kubeconfig once, with no service, and name the cause of what fails')
    .option('--image <image>', "the reporter's image", release.image || undefined)
    .option('--egress <host:port>', 'an address outside the cluster that pods should reach')
    .option('--node <name>', 'check only this node; may be repeated', collect)
    .option('--save <dir>', 'also write a capture, which holds no secrets')
    .option('--context <name>', 'default: the current one')
    .option('--kubeconfig <file>', 'default: KUBECONFIG, or ~/.kube/config')
    .option('-y, --yes', 'do not ask')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
