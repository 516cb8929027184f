import { readFileSync } from 'node:fs';
import { inUrl } from '../network.js';
import { PROFILE_PATH, type Profile } from '../profile.js';

/** The folder in front of every standard path: empty on a machine host. */
export const root = process.env.LAB_HOST ?? '';

export const readProfile = () => JSON.parse(readFileSync(root + PROFILE_PATH, 'utf8')) as Profile;

export const profile = readProfile();
export const { distro, pace, programs } = profile;
/** As it is written in a URL. */
export const localhost = inUrl(profile.localhost);
const [minor = 0, patch = 0] = /^v1\.(\d+)\.(\d+)/.exec(profile.version)?.slice(1).map(Number) ?? [];
export const release = { minor, patch };
export const isRke2 = distro === 'rke2';

/** Where the real programs listen on every address. */
export const anyAddress = root ? localhost : profile.address.includes(':') ? '::' : '0.0.0.0';

export const unixTime = () => Math.floor(Date.now() / 1000);
export const rfc3339 = (date = new Date()) => date.toISOString().replace(/\.\d+/, '');
