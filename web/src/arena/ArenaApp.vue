<script setup lang="ts">
import ArenaLobby from './ArenaLobby.vue'
import ArenaRoom from './ArenaRoom.vue'
import { inRoom } from './place'
</script>

<template>
  <ArenaRoom v-if="inRoom" />
  <ArenaLobby v-else />
</template>
