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
    <div class="flex-1 wrap-anywhere">
      <p class="text-sm font-medium">{{ person.name || person.identity }}</p>
      <p v-if="person.name" class="hint">{{ person.identity }}</p>
    </div>
    <QuietSelect :icon="UserCog" :label="`${t('people.role')}: ${person.identity}`" :value="person.role" :options="ROLES.map((role) => [role, t(`people.roles.${role}`)])" @pick="apply({ role: $event as Change['role'] })" />
    <RemoveButton :name="person.identity" @remove="apply({ role: 'stranger', granted: [] })" />
    <div v-if="person.role === 'member'" class="hint flex w-full flex-wrap items-center gap-x-3 sm:pl-12">
      {{ t('people.mayUse') }}
      <label v-for="[name, label] in offered" :key="name" class="flex h-7 items-center gap-1.5 text-ink"><input type="checkbox" :checked="person.granted.includes(name)" class="size-4" @click.prevent="toggle(name)" />{{ label }}</label>
    </div>
  </li>
</template>
