<script setup lang="ts">
import { Crown, User, UserCog, UserX } from 'lucide-vue-next'
import { computed } from 'vue'
import type { Shapes } from '../../api'
import { attempt } from '../../notices'
import { t } from '../../text'
import IconTile from '../../ui/IconTile.vue'
import QuietSelect from '../../ui/QuietSelect.vue'
import RemoveButton from '../../ui/RemoveButton.vue'

type Change = Partial<Shapes['PersonChange']>

const ROLES = ['owner', 'member', 'blocked'] as const
const PERSONAL = ['mail', 'calendar', 'screenshot', 'mcp'] as const

const { person, change } = defineProps<{ person: Shapes['PersonInfo']; change: (body: Change) => Promise<unknown> }>()
const offered = computed(() => new Map<string, string>([...person.granted.map((name) => [name, name] as const), ...PERSONAL.map((name) => [name, t(`people.personal.${name}`)] as const)]))
const apply = (body: Change) => attempt(() => change(body))
const toggle = (name: string) => apply({ granted: person.granted.includes(name) ? person.granted.filter((one) => one !== name) : [...person.granted, name] })
</script>

<template>
  <li class="row">
    <IconTile :icon="{ owner: Crown, member: User, blocked: UserX, stranger: User }[person.role]" :muted="person.role !== 'owner'" />
    <p class="flex-1 text-sm font-medium wrap-anywhere">{{ person.identity }}</p>
    <QuietSelect :icon="UserCog" :label="`${t('people.role')}: ${person.identity}`" :value="person.role" :options="ROLES.map((role) => [role, t(`people.roles.${role}`)])" @pick="apply({ role: $event as Change['role'] })" />
    <RemoveButton :name="person.identity" @remove="apply({ role: 'stranger', granted: [] })" />
    <div v-if="person.role === 'member'" class="hint flex w-full flex-wrap items-center gap-1.5 sm:pl-12">
      {{ t('people.mayUse') }}
      <button v-for="[name, label] in offered" :key="name" :aria-pressed="person.granted.includes(name)" class="h-7 rounded-full border px-2.5 transition aria-pressed:border-transparent aria-pressed:bg-good-soft aria-pressed:font-medium aria-pressed:text-good" @click="toggle(name)">{{ label }}</button>
    </div>
  </li>
</template>
