import type { Command } from './processes.js';
import type { Profile } from './profile.js';
import type { Bucket } from './types.js';

export interface HostPlan {
  name: string;
  role: 'server' | 'agent';
  /** Counts from 11, and is the last part of the host's addresses. */
  number: number;
  address: string;
  /** Where its sshd is reached from this machine. */
  ssh: { host: string; port: number };
  /** Its folder on this machine. */
  dir: string;
  /** What goes in front of a standard path: `dir` on a loopback host, nothing on a machine host. */
  root: string;
}

/** What both the lab and its keeper know about a lab. */
export interface Plan {
  dir: string;
  kind: 'loopback' | 'machine';
  hosts: HostPlan[];
  fillableDisks?: boolean | undefined;
  s3?: Bucket;
  minio?: string;
  /** The folder with the lab's copy of a real K3s. */
  k3s?: string;
}

/** What differs between loopback and machine hosts, as the lab sees it. */
export interface Site {
  user: string;
  programs: Profile['programs'];
  /** Where the stand-in is, as a host sees it. */
  main: string;
  /** Goes in front of the keeper's command line. */
  keeperPrefix: string[];
  /** Writes what a host needs before its first boot. */
  prepare(host: HostPlan, keys: { hostKey: string; authorizedKey: string }): void;
  /** A shell on the host, as its root. `init` is the process that powering on gave. */
  shell(host: HostPlan, init: number, args: string[]): Command;
  /** A script that lets the SSH user through sudo, or stops doing so. */
  sudoSwitch(host: HostPlan, allowed: boolean): string;
}

/** One host, as the keeper runs it. */
export interface Power {
  /** Gives the id of a process that is inside the host. */
  powerOn(): Promise<number>;
  powerOff(): Promise<void>;
  startSsh(): Promise<void>;
  stopSsh(): Promise<void>;
}

export interface Hosts {
  power(host: HostPlan): Power;
  /** Called once every host is off. */
  close?(): Promise<void>;
}
