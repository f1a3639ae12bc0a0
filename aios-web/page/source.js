// Views come from the server, or from the file itself.

import { byId } from "#dom";

/** @type {Saved | null} */
export const saved = JSON.parse(byId("saved").textContent ?? "null");

export class Unreachable extends Error {}

const token = new URLSearchParams(location.search).get("token");

/** @param {string[]} path @param {RequestInit} [options] */
async function ask(path, options) {
  const request = { headers: { Authorization: `Bearer ${token}` }, ...options };
  const response = await fetch(`/${path.map(encodeURIComponent).join("/")}`, request).catch(() => {
    throw new Unreachable("There is no answer from aios serve. What you see may be out of date.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @template View @param {Record<string, View>} views @param {string} id */
function fromFile(views, id) {
  if (!Object.hasOwn(views, id)) throw new Error(`This file had no room for step ${id}; aios serve shows it.`);
  return views[id];
}

/** @returns {Promise<Overview>} */
export const overview = () => ask(["runs"]);

/** @param {Place} place @returns {Promise<Level>} */
export async function level({ run, inside }) {
  if (saved) return inside ? fromFile(saved.levels, inside) : saved.top;
  return ask(inside ? ["runs", run, "inside", inside] : ["runs", run]);
}

/** @param {Place} place @returns {Promise<Detail>} */
export const detail = async ({ run, step }) =>
  saved ? fromFile(saved.steps, step) : ask(["runs", run, "steps", step]);

/** @param {Place} place @param {string} question @param {[string, string][]} texts */
export const answer = ({ run, step }, question, texts) =>
  ask(["runs", run, "steps", step, "answer"], { method: "POST", body: JSON.stringify({ question, texts }) });

/** @param {Place} place @param {string} question */
export const resume = ({ run }, question) => ask(["runs", run, "resume", question], { method: "POST" });
