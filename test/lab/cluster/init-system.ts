// A lab node has no init system. Stand-ins note what a fix asks of one, and the cluster acts when the step has ended.

export const INIT_PROGRAMS = ['systemctl', 'modprobe', 'udevadm', 'networkctl', 'reboot'];

export function asksToRestart(requests: string, unit: string): boolean {
  return new RegExp(`^systemctl (re)?start .*\\b${unit}( |$)`, 'm').test(requests);
}

export function asksToReboot(requests: string): boolean {
  return /^(reboot|systemctl reboot)/m.test(requests);
}
